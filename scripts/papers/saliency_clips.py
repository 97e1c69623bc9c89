"""Pictures with true masks, painted or from a user's folder, and a model's precision and recall on them."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from attention_env import InputError, Scenario, film, vision
from attention_env.common.output import printable
from attention_env.media import open_frames
from attention_env.scenario import Split
from attention_env.vision.arrays import Array, Frame, Mask
from attention_env.vision.masks import read_masks

Clip = Iterable[tuple[Frame, Mask, Mask | None]]  # each picture, its true pixels and those that count
Model = tuple[str, dict[str, Any]]  # a name and its settings

RECALLS = (np.arange(200) + 0.5) / 200
PAINTED_RED = (230, 64, 64)  # in full light
_WARM_UP, _SCORED_EVERY = 10, 3  # frames of a video
_BACKDROP = {"texture": 1, "noise": 3, "illumination": 0.6, "illumination_period": 40}
_OTHER_COLOURS = ("orange", "yellow", "green", "blue", "pink")
_MOVERS = [
    {"colour": "red", "radius": [14, 26], "speed": [2, 4]},
    {"count": 2, "colour": _OTHER_COLOURS, "shape": ("circle", "square"), "radius": [14, 26], "speed": [2, 4]},
]
_STANDING = {"count": 2, "colour": _OTHER_COLOURS, "radius": [14, 26], "speed": 0, "process_noise": 0}
_SCENE = {"frames": 40, "scene": {"width": 320, "height": 240}}
SCENES = {  # under a pan nothing stands still against the backdrop, as in the thesis's MSD-45-CM
    "changing light": Scenario(**_SCENE, targets=[*_MOVERS, _STANDING], camera=_BACKDROP),
    "moving camera": Scenario(**_SCENE, targets=_MOVERS, camera=_BACKDROP | {"pan": 2, "shake": 0.5}),
}
TRUTHS = {"all": 5, "moving": 3, "red": 1}  # how many of the targets, from the first


class Footage(NamedTuple):
    clips: list[Callable[[], Clip]]
    is_video: bool


def painted(truth: str, episodes: int, split: Split) -> dict[str, Footage]:
    def clip(scene: Scenario, seed: int) -> Clip:
        shots = film(scene, seed, split=split)
        if truth != "moving":  # neighbouring frames tell a model of single pictures nothing new
            shots = islice(shots, 0, None, 10)
        return ((shot.frame, shot.mask & (shot.owners <= TRUTHS[truth]), None) for shot in shots)

    return {
        name: Footage([partial(clip, scene, seed) for seed in range(episodes)], truth == "moving")
        for name, scene in SCENES.items()
    }


def recorded(folder: Path) -> dict[str, Footage]:
    """Each folder at any depth with `masks` or `groundtruth` beside `images` (stills), `frames` or `input` (video)."""

    def clip(pictures: Path, masks: Path) -> Clip:
        frames = open_frames(pictures)
        return ((frame, *mask) for frame, mask in zip(frames, read_masks(masks, frames), strict=True))

    found = {
        printable(str(masks.parent.relative_to(folder))): Footage([partial(clip, pictures, masks)], name != "images")
        for masks in sorted([*folder.rglob("masks"), *folder.rglob("groundtruth")])
        for name in ("images", "frames", "input")
        if (pictures := masks.with_name(name)).is_dir()
    }
    if not found:
        raise InputError(f"{folder} has no folder named masks or groundtruth beside one named images, frames or input.")
    return found


def curves(models: list[Model], footage: Footage) -> Array:
    """(models, recalls): the mean precision at each of `RECALLS`. Its mean is the mean average precision."""
    each = [precisions for clip in footage.clips for precisions in _precisions(models, clip(), footage.is_video)]
    if not each:
        raise InputError(f"Nothing to score: the masks must show an object, in a video after frame {_WARM_UP}.")
    return np.asarray(np.mean(each, axis=0))


def _precisions(models: list[Model], clip: Clip, is_video: bool) -> Iterator[list[Array]]:
    built = [vision.saliency_model(name, **settings) for name, settings in models]
    # A product of four maps is so dark that 256 thresholds would lose its order. Its fourth root has the same order.
    roots = [0.25 if settings.get("combine") == "product" else 1 for _, settings in models]
    for number, (frame, true, valid) in enumerate(clip):
        maps = [model.coarse(frame) ** root for model, root in zip(built, roots, strict=True)]
        due = not is_video or (number >= _WARM_UP and number % _SCORED_EVERY == 0)
        if due and (true if valid is None else true & valid).any():
            scored = (vision.precision_recall(vision.resize(each, true.shape).clip(0, 1), true, valid) for each in maps)
            yield [curve.precision[np.searchsorted(curve.recall, RECALLS)] for curve in scored]
