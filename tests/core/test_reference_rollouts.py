"""Catches any silent change to a bundled scenario, a sensor, the filter or a baseline.

If the change mends a fault, give the Gymnasium ids a new version and write the figures anew:
`PYTHONPATH=tests python tests/core/test_reference_rollouts.py`.
"""

import json
from pathlib import Path

import numpy as np
import pytest
from support import SCENARIOS, make

from attention_env import load_policy
from attention_env.policies import BASELINES

FILE = Path(__file__).with_name("reference_rollouts.json")


def fingerprint(name):
    """A fixed round of actions is played, and the baselines only say what they would do.

    So a choice that rounding tips changes nothing after it. Sums are taken over eighths of the episode.
    """
    env = make(name, split="test", truth=True)
    policies = {policy: load_policy(policy, env) for policy in BASELINES}
    env.reset(seed=0)
    rows, actions = [], {policy: [] for policy in BASELINES}
    for frame in range(env.scenario.frames):
        observation, _, _, _, info = env.step(frame * 7 % env.action_space.n)
        rows.append([info["mse"], info["truth"].sum(), sum(abs(part).sum() for part in observation.values())])
        for policy, chosen in actions.items():
            chosen.append(int(policies[policy].predict(observation)[0]))
    sums = [[float(f"{value:.7g}") for value in part.sum(axis=0)] for part in np.array_split(np.array(rows), 8)]
    settings = {policy: list(dict(each.settings).values()) for policy, each in policies.items()}
    return {"sums": sums, "baselines": settings, "actions": actions}


@pytest.mark.parametrize("name", SCENARIOS)
def test_nothing_has_changed(name):
    expected, found = json.loads(FILE.read_text())[name], fingerprint(name)
    np.testing.assert_allclose(found["sums"], expected["sums"], rtol=1e-4)
    assert found["baselines"] == expected["baselines"]
    for policy in BASELINES:  # another processor may round one near tie the other way
        assert np.not_equal(found["actions"][policy], expected["actions"][policy]).sum() <= 1, policy


if __name__ == "__main__":
    FILE.write_text("{\n" + ",\n".join(f'"{name}": {json.dumps(fingerprint(name))}' for name in SCENARIOS) + "\n}\n")
