"""Small pictures and clips whose right answers are known."""

import cv2
import numpy as np

RED, GREEN, BLUE, YELLOW = (220, 30, 30), (30, 180, 30), (40, 60, 230), (230, 220, 40)


def plain(height=240, width=240, level=60):
    return np.full((height, width, 3), level, np.uint8)


def texture(height=240, width=240, seed=0):
    grain = np.random.default_rng(seed).integers(70, 150, (height // 6, width // 6, 3), np.uint8)
    return cv2.resize(grain, (width, height), interpolation=cv2.INTER_CUBIC)


def with_balls(backdrop, centres, colours=RED, radius=8):
    frame = backdrop.copy()
    for centre, colour in zip(centres, np.broadcast_to(colours, (len(centres), 3)).tolist(), strict=True):
        cv2.circle(frame, np.rint(16 * np.array(centre)).astype(int), 16 * radius, colour, -1, cv2.LINE_AA, 4)
    return frame


def peak(saliency):
    return np.array(np.unravel_index(saliency.argmax(), saliency.shape)[::-1])


def distance_to_nearest(points, others):
    return np.linalg.norm(np.asarray(points)[:, None] - others, axis=2).min(axis=1, initial=np.inf)
