"""A GIF written as it goes. Pillow's and FFmpeg's own writers hold every frame until the end, to pick one palette."""

from typing import BinaryIO

import cv2
import numpy as np
from PIL import GifImagePlugin, Image

from attention_env.media.images import Frame

_TOLERANCE = 4  # grey levels that a pixel may drift before it is drawn again
_SHORTEST_DELAY = 2  # hundredths of a second; browsers slow anything shorter to a tenth


class GifEncoder:
    """Each frame stores only the pixels that changed, undithered, in a palette chosen for those pixels alone."""

    def __init__(self, file: BinaryIO, fps: float) -> None:
        self._file = file
        self._fps = fps
        self._frames = 0
        self._clock = 0  # hundredths of a second written so far
        self._drawn: Frame | None = None

    def write(self, frame: Frame) -> None:
        self._frames += 1
        delay = round(100 * self._frames / self._fps) - self._clock
        if self._drawn is None:
            self._drawn = frame.copy()
            header, _ = GifImagePlugin.getheader(Image.new("P", frame.shape[1::-1]), info={"loop": 0})
            self._file.writelines(header)
            changed = np.ones(frame.shape[:2], bool)
        elif delay < _SHORTEST_DELAY:
            return
        else:
            changed = cv2.inRange(cv2.absdiff(frame, self._drawn), np.zeros(3), np.full(3, _TOLERANCE, float)) == 0
            changed[0, 0] |= not changed.any()  # a frame cannot be empty
        delay = max(delay, _SHORTEST_DELAY)
        self._clock += delay

        rows, columns = np.divmod(np.flatnonzero(changed), frame.shape[1])
        self._drawn[rows, columns] = colours = frame[rows, columns]
        quantised = Image.fromarray(colours[None]).quantize(255, _quantiser(colours))
        indices = np.asarray(quantised)[0]
        clear = int(indices.max()) + 1
        top, left = int(rows.min()), int(columns.min())
        patch = np.full((rows.max() - top + 1, columns.max() - left + 1), clear, np.uint8)
        patch[rows - top, columns - left] = indices
        image = Image.fromarray(patch)
        image.putpalette([*(quantised.getpalette() or [])[: 3 * clear], 0, 0, 0])
        self._file.writelines(
            GifImagePlugin.getdata(
                image, (left, top), duration=10 * delay, transparency=clear, disposal=1, include_color_table=True
            )
        )

    def finish(self) -> None:
        self._file.write(b";")


def _quantiser(colours: Frame) -> Image.Quantize:
    """Median cut keeps a drawing's flat colours exact, but is slow on the many colours of a photograph."""
    is_drawing = Image.fromarray(colours[None]).getcolors(4096) is not None
    return Image.Quantize.MEDIANCUT if is_drawing else Image.Quantize.FASTOCTREE
