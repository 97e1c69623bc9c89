"""Policy files that the release read or wrote, with the actions that it took from them."""

from pathlib import Path

import pytest
from support import make, scene

from attention_env import load_policy, load_scenario

HERE = Path(__file__).parent
ACTIONS = {
    "policy.toml": [1, 2, 3, 4, 6, 7, 7, 7, 7, 7, 7, 5, 5, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 5, 5, 5],
    "policy.onnx": [12, 12, 1, 12, 12, 12, 12, 12, 12, 12, 12, 13, 12, 12, 13, 13, 13, 13, 13, 13, 13, 13, 13, 13, 13],
}


@pytest.mark.parametrize("file", ACTIONS)
def test_a_released_file_acts_as_it_did(file):
    env = make("occluders", action="both")
    policy = load_policy(HERE / file, env)
    env.reset(seed=0)
    assert [policy.predict(env.step(frame % 5)[0])[0] for frame in range(len(ACTIONS[file]))] == ACTIONS[file]


def test_a_users_tuning_goes_by_the_scenarios_name():
    scenarios = load_scenario("search"), scene(name="search"), scene(name="mine"), load_scenario("search", name="other")
    settings = [load_policy(HERE / "policy.toml", scenario).settings for scenario in scenarios]
    assert [(each.search_every, each.hold) for each in settings] == [(2, True), (2, True), (4, False), (4, True)]
    assert {(each.back_off, each.staleness) for each in settings} == {(2, 0.1)}
