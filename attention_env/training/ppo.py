"""Proximal policy optimisation (Schulman et al. 2017), with changes that cut its gradient's noise and cost.

- The critic is asymmetric: it sees the truth. It values each track apart, so a step teaches it once for every track.
- Large errors count for less than their square, though for more as training goes on.
- Advantages are normalised within each batch's episode, so that hard worlds do not drown easy ones.
- Updates use a sample of the steps, in which those that teach most are likeliest. Weights undo the bias.
- The next rollout is collected while the last is learned from.

Values here are costs, in px²: the discounted mean of the error to come. Lower is better.
"""

import copy
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from operator import call
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from attention_env.numerics.records import Array
from attention_env.training.network import SetNetwork, masked_mean, may_rest
from attention_env.training.recipe import Recipe, find_device
from attention_env.training.rollout import PRIVILEGED_COLUMNS, RolloutEnv

_CRITIC_WIDTH = 32
_TYPICAL_LOG_VALUE = 3.0  # where a new critic starts: 20 px²
_LOG_VALUES = (-12, 16)  # the range that is trusted, which keeps the exponential finite
_LEAST_LOG_PROB = -30  # keeps masked choices out of the entropy's gradient
_KNEE = 20.0  # px²: smaller errors always count in full
_VALUE_WEIGHT = 0.5  # of the critic's loss beside the actor's
_AUXILIARY_WEIGHT = 0.5  # of the auxiliary loss beside the critic's
_MAX_GRAD_NORM = 1.0
_EVEN_SHARE = 0.3  # of the sample is drawn evenly, which bounds the weights
_STEPS_AT_ONCE = 256  # more would not fit in the processor's cache
_NEWTON_SCHULZ = 3.4445, -4.7750, 2.0315
_ADAM_STEP_SIZE = 0.2  # the usual root mean square of its update, which Muon's is scaled to
_DECAY_SLOPE, _LAST_RATE = 1.5, 0.02  # the learning rate holds for a third of the run, then falls to this share


class Critic(nn.Module):
    """The logarithm of each slot's value; last, that of the targets with no track.

    The layers' names are stored in checkpoints.
    """

    def __init__(self, size: int) -> None:
        super().__init__()
        self.blind = nn.Linear(size, 1)
        self.belief = nn.Linear(size, _CRITIC_WIDTH)
        self.truth = nn.Linear(PRIVILEGED_COLUMNS, _CRITIC_WIDTH, bias=False)
        self.rest = nn.Linear(size, size)
        self.value = nn.Linear(_CRITIC_WIDTH, 1)

    def forward(self, embeddings: Tensor, mask: Tensor, privileged: Tensor) -> tuple[Tensor, Tensor]:
        """Two (scenes, slots + 1) estimates: with the truth, and without.

        The second is an auxiliary target, which teaches the actor's embeddings to predict each track's error.
        """
        tracks = embeddings[:, : mask.shape[1]]
        rows = torch.cat([tracks, self.rest(masked_mean(tracks, mask))[:, None]], 1)
        informed = self.value((self.belief(rows) + self.truth(privileged)).relu_())
        return informed[..., 0] + _TYPICAL_LOG_VALUE, self.blind(rows)[..., 0] + _TYPICAL_LOG_VALUE


class Steps(NamedTuple):
    """Steps of a `RolloutEnv`, as they are learned from. The first four are the network's `Features`."""

    own: Tensor
    shared: Tensor
    links: Tensor
    mask: Tensor
    privileged: Tensor  # (steps, slots + 1, PRIVILEGED_COLUMNS)
    action: Tensor  # (steps, 1): a candidate
    log_prob: Tensor  # (steps,)
    advantage: Tensor  # (steps,)
    value_target: Tensor  # (steps, slots + 1) px²
    value_weight: Tensor  # (steps, slots + 1): of each slot in the critic's loss
    weight: Tensor  # (steps,): the inverse of how much likelier than the mean step it was to be sampled


class Muon(torch.optim.Optimizer):
    """Momentum, orthogonalised (Jordan et al. 2024). Torch's own works in bfloat16, which most CPUs only emulate."""

    def __init__(self, matrices: list[nn.Parameter]) -> None:
        super().__init__(matrices, {"lr": 0.0, "momentum": 0.9, "weight_decay": 0.01})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        for weights in group["params"]:
            if weights.grad is not None:
                momentum = self.state[weights].setdefault("momentum_buffer", torch.zeros_like(weights))
                momentum.lerp_(weights.grad, 1 - group["momentum"])
                update = _orthogonalised(weights.grad.lerp(momentum, group["momentum"]))
                weights.mul_(1 - group["lr"] * group["weight_decay"])
                weights.sub_(update, alpha=group["lr"] * _ADAM_STEP_SIZE * max(weights.shape) ** 0.5)


def _orthogonalised(matrix: Tensor) -> Tensor:
    """Five Newton-Schulz iterations, which bring every singular value near 1."""
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalised(matrix.T).T
    a, b, c = _NEWTON_SCHULZ
    x: Tensor = matrix / matrix.norm().clamp(min=1e-7)
    for _ in range(5):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x


class Learner:
    """Its results do not depend on `threads`, since each task has its own random numbers."""

    def __init__(self, network: SetNetwork, recipe: Recipe, threads: int = 1) -> None:
        self.device, self.recipe, self.threads = find_device(recipe.device), recipe, threads
        self.network, self.critic = network.to(self.device), Critic(network.embedding_size).to(self.device)
        self.parameters = [*network.parameters(), *self.critic.parameters()]
        matrices = [each for each in self.parameters if _is_matrix(each)]
        others = [each for each in self.parameters if not _is_matrix(each)]
        self.optimisers = {"muon": Muon(matrices), "adam": torch.optim.Adam(others, betas=(0.9, 0.99), fused=True)}
        self._rollouts: list[Steps] = []

    def stateful_parts(self) -> dict[str, Any]:
        """All that a checkpoint must hold."""
        return {"network": self.network, "critic": self.critic, **self.optimisers}

    def iterate(self, envs: Sequence[RolloutEnv], progress: float, *, critic_only: bool = False) -> dict[str, float]:
        """Learn from one rollout. `progress` runs from 0 to 1, and anneals the learning rate and the entropy."""
        recipe = self.recipe
        rate = recipe.learning_rate * min(1.0, max(_DECAY_SLOPE * (1 - progress), _LAST_RATE))
        for optimiser in self.optimisers.values():
            optimiser.param_groups[0]["lr"] = rate
        self.network.requires_grad_(not critic_only)
        power = recipe.first_power + progress * (recipe.last_power - recipe.first_power)
        frozen = copy.deepcopy((self.network, self.critic))
        collecting = [partial(self._collect, *frozen, env, power) for env in envs]
        with ThreadPoolExecutor(self.threads) as pool:
            rollouts = self._rollouts or list(pool.map(call, collecting))
            tasks: list[Any] = [partial(self._update, rollouts, recipe.entropy * (1 - progress)), *collecting]
            metrics, *self._rollouts = pool.map(call, tasks)
        return dict(zip(("entropy", "approx_kl", "value_loss"), metrics.tolist(), strict=True))

    @torch.no_grad()
    def _collect(self, network: SetNetwork, critic: Critic, env: RolloutEnv, power: float) -> Steps:
        recipe, grid, searches = self.recipe, env.spec.scene.grid, env.spec.action != "target"
        seen, taken, values, outcomes = [], [], [], []
        for step in range(recipe.horizon + 1):  # the last only gives the value to bootstrap from
            features = network.features(env.observation, grid, env.facts, searches=searches)
            privileged = env.privileged().to(self.device)
            logits, embeddings = network.score_candidates(*features[:4], rests=may_rest(features.shared))
            log_values = critic(embeddings, features.mask, privileged)[0].clamp(max=_LOG_VALUES[1])
            values.append(log_values.exp() * nn.functional.pad(features.mask, (0, 1), value=1))
            if step < recipe.horizon:
                log_probs = logits.log_softmax(1)
                noise = torch.from_numpy(env.generator.standard_exponential(logits.shape, np.float32)).to(logits)
                action = (log_probs - noise.clamp(min=1e-30).log()).argmax(1, keepdim=True)  # Gumbel's trick
                outcomes.append(env.step(features.choices.gather(1, action)[:, 0].numpy(force=True)))
                seen.append((*features[:4], privileged))
                taken.append((action, log_probs.gather(1, action)[:, 0]))

        errors, prices, priced, labelled, frame_ends, dones = map(torch.stack, zip(*outcomes, strict=True))
        softened = _KNEE * ((1 + errors / _KNEE) ** power - 1) / power
        # Softer errors would upset the trade with a fixed cost, of a look or of a missed target.
        costs = torch.where(labelled & ~priced, softened, errors + prices)
        gamma = torch.where(priced, recipe.discount**0.5, recipe.discount)  # a look repays its price slowly
        actions, log_probs = map(torch.stack, zip(*taken, strict=True))
        advantages, *targets = advantages_and_targets(
            torch.stack(values).cpu(), costs, dones, frame_ends, gamma, recipe.trace_decay
        )
        # About the size of each step's gradient: a choice that was all but certain has none.
        sizes = (advantages.abs() * (1 - log_probs.cpu().exp())).numpy()
        drawn, weights = importance_sample(sizes.ravel(), recipe.sample_share, env.generator)
        steps, scenes = np.divmod(drawn, env.size)
        of_step = [torch.from_numpy(scenes[steps == step]).to(self.device) for step in range(recipe.horizon)]
        columns = [*zip(*seen, strict=True), actions, log_probs, *(x.to(self.device) for x in (advantages, *targets))]
        sampled = [torch.cat(list(map(_rows, column, of_step))) for column in columns]
        return Steps._make([*sampled, torch.from_numpy(weights).to(log_probs)])

    def _update(self, rollouts: list[Steps], entropy_weight: float) -> Tensor:
        """Rollouts differ in shape, so a minibatch is made of parts of them. Returns the mean of `_loss`'s readings."""
        total, readings = sum(len(steps.weight) for steps in rollouts), []
        size = min(self.recipe.minibatch, _STEPS_AT_ONCE)
        for _ in range(self.recipe.epochs):
            parts = [(each, rows) for each in rollouts for rows in _deal(len(each.weight), len(each.weight) / size)]
            for minibatch in _deal(len(parts), total / self.recipe.minibatch):
                for optimiser in self.optimisers.values():
                    optimiser.zero_grad()
                for steps, rows in (parts[index] for index in minibatch):
                    part = Steps._make(_rows(column, rows.to(self.device)) for column in steps)
                    loss, reading = self._loss(part, entropy_weight)
                    torch.autograd.backward(loss / len(minibatch))
                    readings.append(reading)
                nn.utils.clip_grad_norm_(self.parameters, _MAX_GRAD_NORM, foreach=True)
                for optimiser in self.optimisers.values():
                    optimiser.step()
        return torch.stack(readings).mean(0)

    def _loss(self, steps: Steps, entropy_weight: float) -> tuple[Tensor, Tensor]:
        """The loss; and the entropy, the approximate KL divergence and the critic's loss."""
        logits, embeddings = self.network.score_candidates(*steps[:4], rests=may_rest(steps.shared))
        log_probs = logits.log_softmax(1)
        log_ratio = log_probs.gather(1, steps.action)[:, 0] - steps.log_prob
        ratio, clip = log_ratio.exp(), self.recipe.clip
        surrogate = torch.minimum(ratio * steps.advantage, ratio.clamp(1 - clip, 1 + clip) * steps.advantage)
        log_probs = log_probs.clamp(min=_LEAST_LOG_PROB)
        entropy = -(log_probs.exp() * log_probs).sum(1)
        informed, auxiliary = self.critic(embeddings, steps.mask, steps.privileged)
        value_loss = _poisson_deviance(informed, steps)
        critic_loss = value_loss + _AUXILIARY_WEIGHT * _poisson_deviance(auxiliary, steps)
        loss = _VALUE_WEIGHT * critic_loss - surrogate - entropy_weight * entropy
        readings = torch.stack([entropy, ratio - 1 - log_ratio, value_loss]).detach()
        return (loss * steps.weight).mean(), (readings * steps.weight).mean(1)


def importance_sample(sizes: Array, share: float, generator: np.random.Generator) -> tuple[Array, Array]:
    """Sorted indices of a `share` of the items, mostly drawn by size, and weights under which a mean is unbiased."""
    sizes = np.nan_to_num(sizes.astype(np.float64), posinf=0.0) + 1e-12
    likelihoods = _EVEN_SHARE + (1 - _EVEN_SHARE) * sizes / sizes.mean()
    count = max(round(share * len(sizes)), 1)
    marks = (np.arange(count) + generator.random()) * len(sizes) / count  # systematic: less noisy than free draws
    drawn = likelihoods.cumsum().searchsorted(marks).clip(max=len(sizes) - 1)
    return drawn, 1 / likelihoods[drawn]


def _deal(count: int, groups: float) -> Sequence[Tensor]:
    """The numbers below `count`, shuffled into about so many groups of like size."""
    return torch.randperm(count).tensor_split(min(max(round(groups), 1), count))


def _rows(column: Tensor, rows: Tensor) -> Tensor:
    return column.index_select(0, rows)  # several times as fast as `column[rows]`


def gae(
    values: Tensor, costs: Tensor, continues: Tensor, frame_ends: Tensor, gamma: Tensor | float, gae_lambda: float
) -> Tensor:
    """Generalised advantage estimation (Schulman et al. 2016): by how much each step's cost exceeded its value.

    Time is the first axis, and `values` has one step more. Where `continues` is 0 an episode was truncated. The value
    of its last observation is not known, so that step teaches nothing. Discounting is by the frame, so it is done only
    where `frame_ends`.
    """
    discounts = gamma ** frame_ends.to(values.dtype)
    excess = ((1 - gamma) * costs + discounts * values[1:] - values[:-1]) * continues
    for step in reversed(range(len(costs) - 1)):
        excess[step] += discounts[step] * gae_lambda * continues[step] * excess[step + 1]
    return excess


def advantages_and_targets(
    values: Tensor, costs: Tensor, dones: Tensor, frame_ends: Tensor, gamma: Tensor | float, gae_lambda: float
) -> tuple[Tensor, Tensor, Tensor]:
    """(steps, scenes) normalised advantages, then the critic's targets and their weights, both shaped as `costs`.

    `costs` is (steps, scenes, slots + 1) and `dones` (steps, batches). `frame_ends` and `gamma` are (steps, scenes, 1).
    """
    continues = (~dones).repeat_interleave(costs.shape[1] // dones.shape[1], 1)[..., None].float()
    excess = gae(values, costs, continues, frame_ends, gamma, gae_lambda)
    advantages = _episode_mean(excess.sum(2), dones) - excess.sum(2)
    advantages /= _episode_mean(advantages.square(), dones).sqrt() + 1e-8
    targets = (values[:-1] + excess).clamp(min=0)
    typical_value = _episode_mean((targets + values[:-1]).sum(2) / 2, dones)[..., None] + 1e-3
    return advantages, targets, (values[:-1] > 0) * continues / typical_value


def _episode_mean(amounts: Tensor, dones: Tensor) -> Tensor:
    """Each of (steps, scenes) `amounts`, replaced by the mean over its batch's scenes and its episode's steps."""
    steps, batches = dones.shape
    episode = (dones.cumsum(0) - dones.long()) * batches + torch.arange(batches)
    by_batch = amounts.reshape(steps, batches, -1).mean(2)
    means = episode.flatten().bincount(by_batch.flatten()) / episode.flatten().bincount().clamp(min=1)
    return means[episode].repeat_interleave(amounts.shape[1] // batches, 1)


def _poisson_deviance(log_value: Tensor, steps: Steps) -> Tensor:
    """It is least at the mean and, unlike a square, is not ruled by the largest errors."""
    log_value, target = log_value.clamp(*_LOG_VALUES), steps.value_target
    deviance = log_value.exp() - target * (1 + log_value - (target + 1e-9).log())
    return (deviance * steps.value_weight).sum(1)


def _is_matrix(weights: Tensor) -> bool:
    return weights.ndim == 2 and min(weights.shape) > 1
