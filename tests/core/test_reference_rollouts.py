"""Catches any silent change to a bundled scenario, a sensor, the filter or a baseline.

If the change mends a fault, give the Gymnasium ids a new version and write the figures anew:
`PYTHONPATH=tests python tests/core/test_reference_rollouts.py`.
"""

import json
from pathlib import Path

import numpy as np
import pytest
from support import SCENARIOS, make

from attention_env import load_policy, load_scenario
from attention_env.policies import BASELINES

FILE = Path(__file__).with_name("reference_rollouts.json")


def fingerprint(name):
    """A fixed round of actions, so that rounding cannot tip a choice. Sums are taken over eighths of the episode."""
    env = make(name, split="test", truth=True)
    env.reset(seed=0)
    rows = []
    for frame in range(env.scenario.frames):
        observation, _, _, _, info = env.step(frame * 7 % env.action_space.n)
        rows.append([info["mse"], info["truth"].sum(), sum(abs(part).sum() for part in observation.values())])
    sums = [[float(f"{value:.7g}") for value in part.sum(axis=0)] for part in np.array_split(np.array(rows), 8)]
    settings = {policy: load_policy(policy, load_scenario(name)).settings for policy in BASELINES}
    return {"sums": sums, "baselines": {policy: list(dict(each).values()) for policy, each in settings.items()}}


@pytest.mark.parametrize("name", SCENARIOS)
def test_nothing_has_changed(name):
    expected, found = json.loads(FILE.read_text())[name], fingerprint(name)
    np.testing.assert_allclose(found["sums"], expected["sums"], rtol=1e-4)
    assert found["baselines"] == expected["baselines"]


if __name__ == "__main__":
    FILE.write_text("{\n" + ",\n".join(f'"{name}": {json.dumps(fingerprint(name))}' for name in SCENARIOS) + "\n}\n")
