"""Each mechanism of the truth does what its setting says."""

import numpy as np
import pytest
from support import STILL, make, run, scene

from attention_env.scenario import COLOURS, SHAPES

OPEN = {"edge": "open"}


def velocities(frames):
    return np.diff(frames["truth"], axis=0) @ [1, 1j]


def test_a_projectile_follows_its_parabola():
    thrown = {"x": 0, "y": 0, "vx": 3, "vy": -10, "ay": 0.5, "process_noise": 0}
    frames = run(scene(thrown, frames=30, scene=OPEN | {"motion": "constant-acceleration"}), scenes=1)
    time = np.arange(30)
    assert frames["truth"][:, 0, 0] == pytest.approx(np.c_[3 * time, -10 * time + time**2 / 4])


def test_edges():
    def path(edge):
        frames = run(
            scene({"x": 480, "y": 9, "vx": 7, "process_noise": 0, "radius": 5}, frames=6, scene={"edge": edge})
        )
        return frames["truth"][:, 0, 0, 0].round(9).tolist(), frames["live"][:, 0].tolist()

    assert path("bounce") == ([480, 487, 494, 489, 482, 475], [1] * 6)
    assert path("leave") == ([480, 487, 494, 0, 0, 0], [1, 1, 1, 0, 0, 0])
    assert path("open") == ([480, 487, 494, 501, 508, 515], [1] * 6)


def test_the_filter_knows_of_the_walls():
    frames = run(scene({"count": 2, "speed": 8, "process_noise": 0}, frames=300), scenes=32)
    assert np.median(frames["mse"][100:]) < 1


def test_ranges_are_drawn_anew_and_span_their_ends():
    frames = run(
        scene({"count": [1, 3], "x": [100, 200], "speed": {"log": [1, 100]}, "process_noise": 0}, frames=2, scene=OPEN),
        scenes=3000,
    )
    assert np.bincount(frames["live"][0])[1:] == pytest.approx([1000] * 3, rel=0.1)
    assert np.percentile(frames["truth"][0, :, 0, 0], [0, 50, 100]) == pytest.approx([100, 150, 200], abs=3)
    assert np.median(abs(velocities(frames)[0, :, 0])) == pytest.approx(10, rel=0.15)


def test_turns_come_at_their_rate_and_keep_the_speed():
    velocity = velocities(run(scene({"speed": 2, "process_noise": 0, "turn_chance": 0.1}, scene=OPEN), scenes=100))
    turns = np.degrees(np.angle(velocity[1:] / velocity[:-1]))
    assert abs(velocity) == pytest.approx(2)
    assert (abs(turns) > 1e-6).mean() == pytest.approx(0.1, rel=0.07)
    assert abs(turns[abs(turns) > 1e-6]).min() >= 60
    assert (turns > 1).sum() == pytest.approx((turns < -1).sum(), rel=0.15)


def test_circling_changes_its_frequency_but_not_its_radius():
    frames = run(scene({"speed": 3, "circling": 4, "circling_swing": 0.5, "process_noise": 0}, frames=400, scene=OPEN))
    speed, path = abs(velocities(frames)[:, 0, 0]), frames["truth"][:, 0, 0]
    assert (speed.min(), speed.max()) == pytest.approx((1.5, 4.5), rel=0.01)
    assert np.ptp(path, axis=0) == pytest.approx([2 * 3 / np.radians(4)] * 2, rel=0.07)


def test_a_group_keeps_together_and_its_contrarian_goes_the_other_way():
    group = {"count": 6, "together": True, "contrarians": 1, "turn_chance": 0.02, "process_noise": 0.001}
    frames = run(scene(group), scenes=64)
    assert np.linalg.norm(frames["truth"][:, :, 1:5] - frames["truth"][:, :, :1], axis=-1).mean() < 40
    velocity = velocities(run(scene(group, frames=30, scene=OPEN), scenes=64))
    agreement = np.cos(np.angle(velocity / velocity[..., :1])).mean(axis=(0, 1))
    assert (agreement[:5] > 0.8).all()
    assert agreement[5] < -0.9


def test_a_group_born_out_of_order_is_the_same_whatever_came_before():
    scenario = scene({"count": 5, "together": True, "born": [0, 20]}, frames=60)
    fresh, used = make(scenario, truth=True), make(scenario, truth=True)
    for env, seeds in ((fresh, [1]), (used, [2, 3, 1])):
        for seed in seeds:
            env.reset(seed=seed)
            for _ in range(60):
                env.step(0)
    np.testing.assert_array_equal(fresh.batch.capture.truth()["truth"], used.batch.capture.truth()["truth"])


def test_births_and_deaths_balance():
    frames = run(scene({"count": 10, "present_chance": 0.75, "birth_chance": 0.03, "death_chance": 0.01}), scenes=200)
    assert frames["live"][[0, -1]].mean(axis=1) == pytest.approx([7.5, 7.5], abs=0.3)
    np.testing.assert_array_equal(frames["tracked"], frames["alive"])
    assert (frames["alive"][:-1] & ~frames["alive"][1:]).sum() / frames["alive"][:-1].sum() == pytest.approx(
        0.01, rel=0.1
    )


def looks_over_time(scenario):
    env = make(scenario, truth=True)
    env.reset(seed=0)
    return np.array([(env.step(0), env.batch.capture.targets[0])[1] for _ in range(env.scenario.frames)])


def test_a_script_is_kept_to_the_frame():
    changes = [{"frame": 4, "colour": "red"}, {"frame": 5, "shape": "square", "vx": 2}]
    target = looks_over_time(scene({"born": 2, "dies": 7, "colour": "blue", "changes": changes} | STILL, frames=9))[
        :, 0
    ]
    assert np.flatnonzero(target["alive"]).tolist() == [2, 3, 4, 5, 6]
    assert [COLOURS[colour] for colour in target["colour"][3:5]] == ["blue", "red"]
    assert [SHAPES[shape] for shape in target["shape"][4:6]] == ["circle", "square"]
    assert target["x"]["velocity"][4:6].tolist() == [0, 2]


def test_random_changes_keep_to_the_choices():
    kind = {"colour": ["red", "cyan"], "shape": SHAPES, "colour_change_chance": 0.2, "shape_change_chance": 0.1}
    target = looks_over_time(scene(kind, frames=2000))[:, 0]
    assert {COLOURS[colour] for colour in target["colour"]} == {"red", "cyan"}
    assert [(np.diff(target[key]) != 0).mean() for key in ("colour", "shape")] == pytest.approx([0.2, 0.1], abs=0.025)


def test_events_has_the_times_of_singhs_table():
    targets = looks_over_time("events")
    born = np.flatnonzero((targets["alive"][1:] & ~targets["alive"][:-1]).any(axis=1)) + 1
    recoloured = np.flatnonzero((targets["alive"][:-1] & (np.diff(targets["colour"], axis=0) != 0)).any(axis=1)) + 1
    assert born.tolist() == [1, 28, 81, 117, 178, 316, 352, 485, 574, 612, 908, 981]
    assert recoloured.tolist() == [240, 871, 1134]


@pytest.mark.parametrize("extra", [0, 30])  # enough to bring in the sorted search
def test_targets_hide_one_another_in_depth_order(extra):
    front, back = {"x": 250, "y": 250} | STILL, {"x": 230, "y": 250, "vx": 1, "process_noise": 0}
    far = {"count": extra, "y": 40} | STILL
    visible = run(scene(front, back, far, frames=40, scene={"occlusion": True}), scenes=1)["visible"][:, 0]
    assert visible[:, 0].all()
    assert np.flatnonzero(~visible[:, 1]).tolist() == list(range(12, 29))  # half is covered within 0.81 radii
    assert run(scene(front, back, frames=40), scenes=1)["visible"].all()


@pytest.mark.parametrize(("threshold", "hidden"), [(0.5, range(21, 41)), (0.8, range(26, 36))])
def test_scenery_hides_what_it_covers_beyond_the_threshold(threshold, hidden):
    walker, wall = {"x": 199.5, "y": 250, "vx": 1, "process_noise": 0}, {"x": 230, "y": 250, "width": 20}
    frames = run(scene(walker, scenery=[wall], frames=60, scene={"hidden_above": threshold}), scenes=1)
    assert np.flatnonzero(~frames["visible"][:, 0, 0]).tolist() == list(hidden)
    np.testing.assert_array_equal(frames["measured"], frames["visible"])
