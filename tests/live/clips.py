from fractions import Fraction

import av
import cv2
import numpy as np

WIDTH, HEIGHT = 161, 121


def centres(step):
    """Two balls, which enter after the first frames."""
    return np.array([[2.0 * step - 20, 30], [WIDTH + 20 - 2.0 * step, 90]])


def clip(count=60):
    backdrop = cv2.resize(np.random.default_rng(0).integers(90, 130, (12, 16, 3), np.uint8), (WIDTH, HEIGHT))
    for step in range(count):
        frame = backdrop.copy()
        for centre in centres(step).astype(int).tolist():
            cv2.circle(frame, centre, 7, (250, 240, 30), cv2.FILLED)
        yield frame


def encode(path, frames, milliseconds, pixel_aspect=1):
    """A video whose frames are shown at these times."""
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", 25, {"qp": "0"}, width=WIDTH, height=HEIGHT, pix_fmt="yuv444p")
        stream.codec_context.time_base, stream.codec_context.sample_aspect_ratio = Fraction(1, 1000), pixel_aspect
        for frame, pts in zip(frames, milliseconds, strict=True):
            picture = av.VideoFrame.from_ndarray(frame)
            picture.pts, picture.time_base = pts, Fraction(1, 1000)
            container.mux(stream.encode(picture))
        container.mux(stream.encode(None))
    return path
