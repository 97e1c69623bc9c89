"""The tracker's scores on generated pedestrians, pinned so that no change to the observer lowers them unnoticed."""

import numpy as np
import pytest

from attention_env import Tracker
from attention_env.live.scores import TrackScorer

FRAME, PERSON, PEOPLE, STEPS = np.array([768, 576]), np.array([30, 80]), 9, 600
KIOSK = (350, 420)  # nobody is seen between these x


def walk(rng):
    """(steps, people, 2) centres. They cross a strip of street, turn out of view and come back."""
    velocity = rng.uniform((2, -0.6), (5, 0.6), (PEOPLE, 2)) + rng.normal(0, 0.08, (STEPS, PEOPLE, 2)).cumsum(axis=0)
    corner, span = np.array([-80, 200]), np.array([FRAME[0] + 160, 200])
    return corner + abs((rng.uniform(0, 2 * span, (PEOPLE, 2)) + velocity.cumsum(axis=0)) % (2 * span) - span)


def detect(centres, look, rng):
    """As a motion detector would: people who overlap share a box, some are missed, and a few boxes are of nothing."""
    seen = centres[((centres[:, 0] < KIOSK[0]) | (centres[:, 0] > KIOSK[1])) & (rng.random(len(centres)) > 0.03)]
    seen = np.vstack([seen + rng.normal(0, 2, seen.shape), rng.uniform(0, FRAME, (rng.poisson(0.1), 2))])
    groups = np.unique((abs(seen[:, None] - seen) < 0.8 * PERSON).all(axis=2), axis=0)
    boxes = [[*seen[group].min(axis=0) - PERSON / 2, *seen[group].max(axis=0) + PERSON / 2] for group in groups]
    return [box for box in boxes if np.hypot(*np.reshape(box, (2, 2)).mean(axis=0) - look.point) < FRAME[0] / 4]


@pytest.mark.parametrize("policy", ["max-uncertainty", "confidence-decay"])
def test_people_who_cross_vanish_and_return(tmp_path, policy):
    """Misses and false tracks are held apart: tracks that linger trade one for the other, and F1 hardly moves."""
    rng = np.random.default_rng(0)
    centres = walk(rng)
    in_view = (centres[..., 0] > 0) & (centres[..., 0] < FRAME[0])
    rows = np.column_stack([np.argwhere(in_view), centres[in_view]])
    np.savetxt(tmp_path / "truth.csv", rows, "%g", ",", header="frame,id,x,y", comments="")
    tracker, scorer = Tracker(*FRAME, policy), TrackScorer(tmp_path / "truth.csv", 30)
    for step in range(STEPS):
        scorer.add(tracker.update(detect(centres[step, in_view[step]], tracker.look(), rng)))
    scores = scorer.scores()
    assert scores["targets"] == 4472
    assert scores["missed"] < 1000  # more if being covered is no excuse
    assert scores["false"] < 70
    assert scores["switches"] < 80
    assert scores["mse of hits"] < 36
