"""The advantage arithmetic beside plain loops, and the rollouts that it is done on."""

import numpy as np
import pytest
import torch

from attention_env import InputError, load_scenario
from attention_env.training.ppo import Muon, advantages_and_targets, gae, importance_sample
from attention_env.training.recipe import ScenarioSampler
from attention_env.training.rollout import BATCHES, RolloutEnv

STEPS, GROUPS, EACH, SLOTS = 9, 3, 2, 4


def random_rollout(seed):
    generator = np.random.default_rng(seed)
    values = generator.uniform(0, 30, (STEPS + 1, GROUPS * EACH, SLOTS))
    values[..., 1] = 0  # an empty slot
    return values, generator.uniform(0, 60, values[1:].shape), generator.random((STEPS, GROUPS)) < 0.25


def plain_gae(values, costs, dones, frame_ends, gamma, gae_lambda):
    """The definition: the sum of λ^k δ[t + k] up to the episode's last step, discounted by the frames between."""
    excess = np.zeros_like(costs)
    for step, scene, slot in np.ndindex(costs.shape):
        ends = frame_ends[:, scene, 0]
        for later in range(step, STEPS):
            if dones[later, scene // EACH]:
                break
            target = (1 - gamma) * costs[later, scene, slot] + gamma ** ends[later] * values[later + 1, scene, slot]
            weight = gamma ** ends[step:later].sum() * gae_lambda ** (later - step)
            excess[step, scene, slot] += weight * (target - values[later, scene, slot])
    return excess


@pytest.mark.parametrize(("seed", "gamma", "gae_lambda"), [(0, 0.95, 0.5), (1, 0.9, 1), (2, 0.5, 0), (3, 0, 0.7)])
def test_advantages_targets_and_weights_match_plain_loops(seed, gamma, gae_lambda):
    values, costs, dones = random_rollout(seed)
    frame_ends = np.random.default_rng(seed).random((STEPS, GROUPS * EACH, 1)) < 0.7
    excess = plain_gae(values, costs, dones, frame_ends, gamma, gae_lambda)
    targets = np.maximum(values[:-1] + excess, 0)
    advantages, weights = np.zeros(costs.shape[:2]), np.zeros_like(costs)
    for group in range(GROUPS):
        scenes, first = slice(group * EACH, (group + 1) * EACH), 0
        for step in range(STEPS):
            if dones[step, group] or step == STEPS - 1:
                episode, first = (slice(first, step + 1), scenes), step + 1
                gains = -excess[episode].sum(2)
                advantages[episode] = (gains - gains.mean()) / (gains.std() + 1e-8)
                weights[episode] = 1 / ((targets[episode] + values[episode]).sum(2).mean() / 2 + 1e-3)
            if dones[step, group]:
                weights[step, scenes] = 0
    weights[..., 1] = 0

    ours = advantages_and_targets(*map(torch.tensor, (values, costs, dones, frame_ends)), gamma, gae_lambda)
    for found, expected in zip(ours, (advantages, targets, weights), strict=True):
        np.testing.assert_allclose(found, expected, rtol=1e-5, atol=1e-6)


def test_with_a_lambda_of_one_the_target_is_the_discounted_mean_cost():
    values, costs = torch.tensor([7.0, 1.0, 9.0, 4.0]), torch.tensor([2.0, 4.0, 8.0])
    target = values[0] + gae(values, costs, torch.ones(3), torch.ones(3), 0.5, 1.0)[0]
    assert target == pytest.approx(2 / 2 + 4 / 4 + 8 / 8 + 4 / 8)


@pytest.mark.parametrize("share", [0.1, 0.5, 1])
def test_a_weighted_sample_has_the_mean_of_all_and_less_noise_than_an_even_one(share):
    generator = np.random.default_rng(0)
    gradients = generator.standard_t(3, 400) + 1
    samples = [importance_sample(np.abs(gradients), share, generator) for _ in range(2000)]
    means = [np.mean(gradients[drawn] * weights) for drawn, weights in samples]
    assert {len(drawn) for drawn, _ in samples} == {400 * share}
    assert np.mean(means) == pytest.approx(gradients.mean(), rel=0.01)
    assert np.std(means) < 0.7 * gradients.std() / (400 * share) ** 0.5


@pytest.mark.parametrize("scenario", ["occluders", "plaza"])
def test_the_slots_errors_add_up_to_the_scored_error(scenario):
    generator = np.random.default_rng(0)
    env = RolloutEnv(ScenarioSampler(load_scenario(scenario, frames=400), {}), 8, generator)
    ours, scored = [], []
    for _ in range(40):
        costs = env.step(generator.integers(env.spec.slots, size=env.size)).errors
        ours.append(float(costs[-1].sum()))
        scored.append(env.outputs[-1][1]["squared_error"][-1])
    assert np.median(np.abs(np.subtract(ours, scored))) < 1e-2
    assert sum(ours) == pytest.approx(sum(scored), rel=0.02)  # a false track that has just ended is missed
    assert torch.isfinite(env.privileged()).all()


@pytest.mark.parametrize("action", ["target", "region", "both", "point"])
def test_a_frames_costs_add_up_to_the_weighted_error_and_the_price_of_its_looks(action):
    changes = {"action": action, "sensor": {"count": 3}, "score": {"look_cost": 7}, "scene": {"width": 1000}}
    scenario, generator = load_scenario("priorities", **changes), np.random.default_rng(0)
    env = RolloutEnv(ScenarioSampler(scenario, {}), 8, generator)
    rest, looks = env.spec.slots + env.spec.scene.cells, set()
    for _ in range(12):
        outcomes = [env.step(generator.choice([0, 5, rest], env.size)) for _ in range(3)]
        assert [bool(each.frame_ended[-1]) for each in outcomes] == [False, False, True]
        cost, scores = sum(float((each.errors + each.prices)[-1].sum()) for each in outcomes), env.outputs[-1][1][-1]
        assert cost * 2**2 / 16 == pytest.approx(scores["weighted_mse"] + 7 * scores["looks"], rel=1e-4)
        looks.add(scores["looks"])
    assert len(looks) > 2


@pytest.mark.parametrize("shape", [(12, 32), (64, 20)])
def test_muon_takes_the_steps_of_torchs_own(shape):
    ours, theirs = (torch.nn.Parameter(torch.ones(shape)) for _ in range(2))
    options = {"lr": 0.01, "weight_decay": 0.01, "momentum": 0.9, "adjust_lr_fn": "match_rms_adamw"}
    optimisers = Muon([ours]), torch.optim.Muon([theirs], **options)
    optimisers[0].param_groups[0]["lr"] = 0.01
    for gradient in torch.randn(5, *shape, generator=torch.Generator().manual_seed(0)):
        ours.grad, theirs.grad = gradient.clone(), gradient.clone()
        for optimiser in optimisers:
            optimiser.step()
    assert (ours - theirs).norm() < 0.03 * (theirs - 1).norm()  # bfloat16 has two or three digits


def test_each_world_has_room_for_the_errors_of_all_its_targets():
    generator, counts = np.random.default_rng(0), set()
    env = RolloutEnv(ScenarioSampler("random-search", {"slots": 8, "frames": 5}), BATCHES, generator)
    for _ in range(12):
        env.step(np.zeros(env.size, np.int64))
        for batch, (_, _, errors) in zip(env.batches, env.outputs, strict=True):
            assert errors.shape == (1, max(batch.scenario.most_targets, 8))
            counts.add(errors.shape[1])
    assert len(counts) > 3


def test_worlds_of_another_shape_are_refused_before_a_kernel_sees_them():
    def sample(generator):
        return load_scenario("three-straight", slots=int(generator.integers(3, 9)))

    with pytest.raises(InputError, match="differ in shape"):
        RolloutEnv(sample, BATCHES, np.random.default_rng(0))
