"""Assignment, GOSPA, overlap and random numbers, against independent answers."""

import numpy as np
import pytest
from scipy import stats
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from stonesoup.metricgenerator.ospametric import GOSPAMetric
from stonesoup.types.state import State
from support import run, scene

from attention_env.numerics import geometry
from attention_env.numerics.assignment import OPTION, UNASSIGNED, assign
from attention_env.numerics.jit import allocating_entry_kernel
from attention_env.numerics.metrics import squared_gospa


@allocating_entry_kernel
def compiled_assign(options, width, single_cost):
    return assign(options, len(options), width, single_cost)


def test_assignment_agrees_with_scipy():
    generator = np.random.default_rng(0)
    for trial in range(3000):
        rows, columns = generator.integers(0, 10, 2)
        cost = (
            generator.integers(-3, 6, (rows, columns)) * 1.0 if trial % 2 else generator.normal(0, 5, (rows, columns))
        )
        cost[generator.random(cost.shape) < generator.choice([0, 0.5, 0.9, 1])] = np.inf
        options = np.array([(*pair, cost[*pair]) for pair in np.argwhere(cost < np.inf)], OPTION)
        single_cost = generator.choice([1.0, 4.0, 1000.0])
        partners = compiled_assign(options, columns, single_cost)["row"]
        paired = np.flatnonzero(partners != UNASSIGNED)
        assert len(set(partners[paired])) == len(paired)
        padded = np.hstack([cost, np.where(np.eye(rows), single_cost, np.inf)])
        ours = cost[partners[paired], paired].sum() + single_cost * (rows - len(paired))
        assert ours == pytest.approx(padded[linear_sum_assignment(padded)].sum())


def stone_soup_gospa(truth, estimates, cutoff):
    states = [[State(point, timestamp=0) for point in points] for points in (estimates, truth)]
    return GOSPAMetric(p=2, c=cutoff).compute_gospa_metric(*states)[0].value["distance"] ** 2


def test_gospa_agrees_with_stone_soup():
    generator = np.random.default_rng(1)
    for _ in range(60):
        truth, estimates = generator.uniform(0, 100, (generator.integers(1, 7), 2)), generator.uniform(0, 100, (4, 2))
        assert squared_gospa(truth, estimates, 30)[0] == pytest.approx(stone_soup_gospa(truth, estimates, 30))
    assert squared_gospa([], [], 30)[0] == 0
    assert squared_gospa([[1, 2]], [], 30)[0] == squared_gospa([], [[1, 2]], 30)[0] == 450


@pytest.mark.parametrize("count", [30, 300])
def test_gospa_of_a_crowd_agrees_with_scipy(count):
    truth, estimates = np.random.default_rng(count).uniform(0, 500, (2, count, 2))
    cost = np.minimum(cdist(truth, estimates, "sqeuclidean"), 50**2)
    assert squared_gospa(truth, estimates, 50)[0] == pytest.approx(cost[linear_sum_assignment(cost)].sum())


@pytest.mark.parametrize("scenario", ["search", scene({"count": 40}, frames=200, sensor={"labelled": False})])
def test_the_environment_scores_by_stone_soups_gospa(scenario):
    frames = run(scenario, "random", scenes=1)
    for frame in range(0, 200, 20):
        truth, estimates = (
            frames[key][frame][frames[mask][frame]] for key, mask in (("truth", "alive"), ("estimate", "tracked"))
        )
        assert frames["squared_error"][frame, 0] == pytest.approx(stone_soup_gospa(truth, estimates, 50))
        assert frames["false_tracks"][frame, 0] - frames["missed"][frame, 0] == len(estimates) - len(truth)


@pytest.mark.parametrize(("other_radius", "tolerance"), [(10, 0.006), (6, 0.1), (25, 0.1)])
def test_disc_overlap_is_close_to_counting_points(other_radius, tolerance):
    x, y = np.mgrid[-10:10:400j, -10:10:400j]
    for distance in np.linspace(0, 40, 21):
        counted = (np.hypot(x - distance, y) < other_radius)[np.hypot(x, y) < 10].mean()
        assert geometry.disc_overlap(distance, 10, other_radius) == pytest.approx(counted, abs=tolerance)


def test_nearby_finds_every_disc_in_reach():
    generator = np.random.default_rng(2)
    for count in (3, 17, 64, 101):
        discs = geometry.Disc.zeros(count).view(np.recarray)
        discs.x, discs.owner = (
            np.where(generator.random(count) < 0.2, np.inf, generator.uniform(0, 99, count)),
            range(count),
        )
        original = discs.x.copy()
        geometry.sort_by_x(discs)
        assert (original[discs.owner] == discs.x).all()
        for x in generator.uniform(-20, 120, 30):
            assert set(np.flatnonzero(abs(discs.x - x) < 9)) <= set(geometry.nearby(discs, x, 9, count))


def test_process_noise_is_white_normal_and_independent_between_targets_and_scenes():
    frames = run(scene({"count": 2, "process_noise": 4}, frames=200, scene={"edge": "open"}), scenes=200)
    # A second difference is the mean of two successive kicks, so every other one is independent.
    kicks = np.diff(frames["truth"], 2, axis=0)[::2] / np.sqrt(2)
    assert stats.kstest(kicks.ravel(), "norm").pvalue > 0.01
    neighbours = [
        kicks[1:, 1:, 0, 0],
        kicks[:-1, 1:, 0, 0],
        kicks[1:, :-1, 0, 0],
        kicks[1:, 1:, 1, 0],
        kicks[1:, 1:, 0, 1],
    ]
    assert np.corrcoef([each.ravel() for each in neighbours]) == pytest.approx(np.eye(5), abs=0.03)
