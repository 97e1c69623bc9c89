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
