"""From the blobs and the mask of any picture to a glimpse. Painted scenes and real video both come through here."""

import math
from typing import Any, NamedTuple

import numpy as np

from attention_env.glimpse import (
    HUE_TOLERANCE,
    NO_SLOT,
    Detection,
    Gaze,
    Glimpse,
    covers,
    glimpse_of,
    keep_nearest,
    measurement_variance,
)
from attention_env.numerics.geometry import Disc, Grid, cell_at, clip, squared
from attention_env.numerics.jit import entry_kernel, kernel
from attention_env.numerics.records import Array, Rows
from attention_env.vision.blobs import Blobs


class PeripheralView(NamedTuple):
    """The coarse look at a whole frame."""

    mask: Array  # (height, width) bool
    origin: tuple[float, float]  # px: the centre of the mask's first pixel
    pitch: float  # px between its pixels
    found: Array  # (n,) Detection
    salience: Array  # (n,)


def as_detections(blobs: Blobs, origin: tuple[float, float], pitch: float) -> Array:
    """(n,) Detection in the scene's px, from a picture whose first pixel is centred on `origin`.

    A variance is so far only what the blob's shape tells. Two merged discs, or one that is cut by an edge, are longer
    than wide by about as much as their centroid is off.
    """
    found: Array = Detection.zeros(len(blobs))
    found["x"], found["y"] = (blobs.centroids * pitch + origin).T
    found["variance"], found["radius"] = blobs.lopsidedness * pitch**2, blobs.radii * pitch
    found["relevance"], found["label"] = 1.0, NO_SLOT
    return found


@entry_kernel
def measure(gazes: Rows[Gaze], found: Rows[Detection], everywhere: bool, glimpses: Glimpse, scene: int) -> None:
    """Make measurements of what the sensor reaches from the gaze, or, in a survey, of all that was found."""
    _measure(gazes[scene], found, everywhere, glimpse_of(glimpses, scene))


@kernel
def _measure(gaze: Gaze, found: Rows[Detection], everywhere: bool, glimpse: Glimpse) -> None:
    sensor = gaze.sensor
    count, reach = 0, sensor.reach if gaze.attended == NO_SLOT else sensor.attended_reach
    for detection in found:
        eccentricity = 0.0 if everywhere else math.sqrt(squared(detection.x - gaze.x, detection.y - gaze.y))
        in_view = not gaze.idle and eccentricity <= reach and covers(sensor, detection.x, detection.y)
        if (everywhere or in_view) and count < len(glimpse.detections):
            glimpse.detections[count] = detection
            # Not their sum: a fovea's rim also pulls a blob out of shape.
            glimpse.detections[count].variance = max(detection.variance, measurement_variance(sensor, eccentricity))
            count += 1
    glimpse.counts.detections = count
    if not (everywhere or sensor.fovea):
        keep_nearest(gaze, glimpse)


def alike_in_reach(found: Array, hue: float, gaze: Any) -> Array:
    """What a spotlight that attends a track of this hue chooses from: the blobs like it, if it reaches any."""
    reached = np.hypot(found["x"] - gaze["x"], found["y"] - gaze["y"]) <= gaze["sensor"]["attended_reach"]
    alike = reached & (np.abs((found["appearance"]["hue"] - hue + 180) % 360 - 180) < HUE_TOLERANCE)
    return found[alike] if alike.any() else found


def read_periphery(seen: PeripheralView, grids: Any, footprints: Any, overlap: Array, saliency: Array) -> None:
    """Fill `overlap` (slots,) and `saliency` (cells,), given the (1,) Grid and the predicted footprints."""
    _read_overlap(seen.mask, seen.origin, seen.pitch, footprints, overlap)
    _read_saliency(grids, seen.found, seen.salience, saliency)


@entry_kernel
def _read_overlap(mask: Array, origin: tuple[float, float], pitch: float, footprints: Rows[Disc], out: Array) -> None:
    """The share of each predicted footprint that the mask covers (Singh 5.1), or 1 where the picture has none of it."""
    for footprint in footprints:
        x, y = (footprint.x - origin[0]) / pitch, (footprint.y - origin[1]) / pitch
        radius, inside, covered = max(footprint.radius / pitch, 0.75), 0, 0
        for row in range(int(clip(y - radius, 0.0, mask.shape[0])), int(clip(y + radius + 1, 0.0, mask.shape[0]))):
            for column in range(
                int(clip(x - radius, 0.0, mask.shape[1])), int(clip(x + radius + 1, 0.0, mask.shape[1]))
            ):
                if squared(column - x, row - y) <= radius**2:
                    inside, covered = inside + 1, covered + mask[row, column]
        out[footprint.owner] = covered / inside if inside else 1.0


@entry_kernel
def _read_saliency(grids: Rows[Grid], found: Rows[Detection], salience: Array, out: Array) -> None:
    """Each blob adds its salience to the cell under its centroid."""
    for cell in range(len(out)):
        out[cell] = 0.0
    for index in range(len(found)):
        cell = cell_at(grids[0], found[index].x, found[index].y)
        if cell >= 0:
            out[cell] = min(out[cell] + salience[index] * found[index].relevance, 1.0)
