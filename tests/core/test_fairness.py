"""Policies meet the same world, and learn nothing of it but through the sensors."""

import copy

import numpy as np
import pytest
from support import STILL, make, run, same, scene, seen

from attention_env import COLUMNS, load_scenario


@pytest.mark.parametrize("name", ["occluders", "plaza"])
def test_two_policies_meet_the_same_truth(name):
    one, other = run(name, "random"), run(name, "max-uncertainty")
    assert (one["action"] != other["action"]).mean() > 0.5
    for key in ("truth", "visible", "scenery"):
        np.testing.assert_array_equal(one[key], other[key])
    np.testing.assert_array_equal(one["cells"][..., 0], other["cells"][..., 0])


def test_two_policies_meet_the_same_measurement_noise():
    def last_detection(actions):
        env = make("three-straight", truth=True)
        env.reset(seed=4)
        for action in actions:
            env.step(action)
        return env.batch.capture.detections[0, 0]

    assert last_detection([0, 0, 0, 2]) == last_detection([1, 2, 1, 2])


def observations_after_moving(scenario, target, dx, actions):
    env = make(scenario)
    env.reset(seed=0)
    moved = copy.deepcopy(env)
    moved.batch.state.world.targets[0, target]["x"]["position"] += dx
    return env, [(env.step(action)[0], moved.step(action)[0]) for action in actions]


@pytest.mark.parametrize("sensor", [{}, {"kind": "fovea"}, {"labelled": False, "clutter": 1}])
def test_moving_a_hidden_target_changes_no_observation(sensor):
    targets = [{"x": 250, "y": 250} | STILL, {"x": 285, "y": 250} | STILL, {"count": 6}]
    wall = {"x": 240, "y": 250, "width": 70, "height": 70}
    scenario = scene(*targets, scenery=[wall], scene={"occlusion": True}, sensor=sensor, action="both")
    _, pairs = observations_after_moving(scenario, 0, 22, [0, 1, 2, 8 + 35, 8 + 36] * 6)
    assert all(same(*pair) for pair in pairs)


def test_moving_an_unattended_target_within_its_cell_changes_only_the_overlap():
    scenario = scene({"x": 90, "y": 90} | STILL, {"x": 400, "y": 400} | STILL)
    _, pairs = observations_after_moving(scenario, 0, 12, [1] * 10)
    changed = set()
    for one, other in pairs:
        assert all(np.array_equal(one[key], other[key]) for key in one.keys() - {"tracks"})
        changed |= {(slot, COLUMNS["tracks"][column]) for slot, column in np.argwhere(one["tracks"] != other["tracks"])}
    assert changed == {(0, "overlap"), (0, "recent_overlap"), (0, "confidence")}


def test_with_the_periphery_off_an_unattended_target_changes_nothing():
    env, pairs = observations_after_moving(scene({"count": 2}, periphery={"enabled": False}), 0, 99, [1] * 10)
    assert all(same(*pair) for pair in pairs)
    last = seen(env, pairs[-1][0])
    assert not last.cells.saliency.any()
    assert last.tracks.confidence == pytest.approx([0.95**11, 0.95])


def test_the_spec_holds_nothing_of_the_truth():
    scenario = load_scenario("manoeuvres")
    wilder = scenario.changed(targets=[scenario.targets[0].changed(process_noise=9, turn_chance=0.5, x=77, born=3)])
    assert wilder.spec == scenario.spec


def test_the_observation_decodes_to_the_belief():
    env = make("plaza")
    env.reset(seed=0)
    for action in range(25):
        observation = env.step(action)[0]
    view, belief = seen(env, observation), env.batch.state.belief
    tracks, rows = belief.tracks[0][view.mask], view.tracks[view.mask]
    assert rows.x == pytest.approx(tracks["x"]["position"], abs=1e-3)
    assert rows.vy == pytest.approx(tracks["y"]["velocity"], rel=1e-5)
    assert rows.cov_x_vx == pytest.approx(tracks["x"]["cov"]["pv"], rel=1e-4)
    assert rows.offset_y == pytest.approx(tracks["y"]["position"] - belief.gaze["y"], abs=1e-3)
    assert view.scenery.right == pytest.approx(belief.scenery[0]["right"], abs=1e-3)
    assert view.cells.since_looked == pytest.approx(belief.since_searched[0], abs=1e-3)
