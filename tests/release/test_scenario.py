"""Scenario files that version 1 of the format saved still open, whole."""

import tomllib
from pathlib import Path

import numpy as np
import pytest

from attention_env.scenario import load_scenario, save_scenario

SAVED = Path(__file__).parent / "scenario"


@pytest.mark.parametrize("name", ["recording.toml", "targets.toml"])
def test_every_key_survives(name, tmp_path):
    save_scenario(load_scenario(SAVED / name), tmp_path / name)
    old, new = (tomllib.loads((folder / name).read_text()) for folder in (SAVED, tmp_path))
    for keys in (old, new):
        keys.get("recording", {}).pop("source", None)  # relative to each file
    assert new == old


def test_the_recording_is_found_and_read():
    recording = load_scenario(SAVED / "recording.toml").recording
    centres = [(105 + 3 * frame + 40 * i, 60 + frame * i) for frame in range(1, 31) for i in (1, 2)]
    np.testing.assert_array_equal(recording.trajectories.position, centres)
    assert (recording.fit.scale, recording.fit.slots) == (2, 2)
