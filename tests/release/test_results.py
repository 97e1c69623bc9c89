"""Results and rollouts that version 0.1.0 saved still open, whole.

The results are of `compare(["occluders", "walk.csv"], ["alternating", "random"], episodes=4, seed=3, frames=20)`, and
the rollout is `rollout("three-straight", "max-uncertainty", episodes=2, frames=6)`.
"""

import json
from pathlib import Path

import numpy as np
import pytest

import attention_env
from attention_env import Results, Rollout

HERE = Path(__file__).parent


def assert_holds(now, then):
    """Whatever was saved is still there. There may be more keys."""
    if isinstance(then, dict):
        for key in then:
            assert_holds(now[key], then[key])
    elif isinstance(then, list):
        for pair in zip(now, then, strict=True):
            assert_holds(*pair)
    else:
        assert now == (pytest.approx(then, rel=1e-12) if isinstance(then, float) else then)


def test_results_open_with_every_figure_and_can_be_saved_again(tmp_path):
    results, saved = Results.load(HERE / "comparison"), json.loads((HERE / "comparison/results.json").read_text())
    assert_holds(results.to_dict(), saved)
    assert "scale 115 px" in repr(results)
    assert results.play_command(results.rows[0]).startswith("attention-env play occluders --policy alternating")
    results.save(tmp_path)
    assert (tmp_path / "figures/attention.svg").exists()
    assert_holds(Results.load(tmp_path).to_dict(), saved)


def test_a_rollout_opens_and_is_what_is_played_today():
    saved = Rollout.load(HERE / "rollout.npz")
    today = attention_env.rollout("three-straight", "max-uncertainty", episodes=2, frames=6)
    for name in ("actions", "rewards", "mse", "scored", "truth", "alive", "visible", "estimates", "tracked", "gaze"):
        assert np.allclose(getattr(saved, name), getattr(today, name)), name
    assert saved.spec == today.spec.changed(filter={"gate": 16, "drop_after_misses": 2})  # the defaults of its day
    assert saved.detections is None
    then, now = (attention_env.decode(each.observations, each.spec).tracks for each in (saved, today))
    assert np.allclose(then.x, now.x)
