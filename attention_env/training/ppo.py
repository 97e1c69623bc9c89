"""Proximal policy optimisation (Schulman et al. 2017), with three changes that cut the noise of its gradient.

- The critic is asymmetric: it sees the truth. It values each track apart, so a step teaches it once for every track.
- Large errors count for less than their square, though for more as training goes on.
- Advantages are normalised within each batch's episode, so that hard worlds do not drown easy ones.

Values here are costs, in px²: the discounted mean of the error to come. Lower is better.
"""

from collections.abc import Sequence
from statistics import fmean
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from attention_env.policies.features import Features
from attention_env.training.network import SetNetwork, masked_mean
from attention_env.training.recipe import Recipe
from attention_env.training.rollout import PRIVILEGED_COLUMNS, RolloutEnv

_CRITIC_WIDTH = 32
_TYPICAL_LOG_VALUE = 3.0  # where a new critic starts: 20 px²
_LOG_VALUES = (-12, 16)  # the range that is trusted, which keeps the exponential finite
_LEAST_LOG_PROB = -30  # keeps masked choices out of the entropy's gradient
_KNEE = 20.0  # px²: smaller errors always count in full
_VALUE_WEIGHT = 0.5  # of the critic's loss beside the actor's
_AUXILIARY_WEIGHT = 0.5  # of the auxiliary loss beside the critic's
_MAX_GRAD_NORM = 1.0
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


class RolloutStep(NamedTuple):
    """One step of a `RolloutEnv`, as it is learned from."""

    features: Features
    privileged: Tensor  # (scenes, slots + 1, PRIVILEGED_COLUMNS)
    action: Tensor  # (scenes, 1): a candidate
    log_prob: Tensor  # (scenes,)
    advantage: Tensor  # (scenes,)
    value_target: Tensor  # (scenes, slots + 1) px²
    value_weight: Tensor  # (scenes, slots + 1): of each slot in the critic's loss


class Learner:
    def __init__(self, network: SetNetwork, recipe: Recipe) -> None:
        self.network, self.recipe, self.critic = network, recipe, Critic(network.embedding_size)
        self.parameters = [*network.parameters(), *self.critic.parameters()]
        matrices = [each for each in self.parameters if _is_matrix(each)]
        self.optimisers = {
            "muon": torch.optim.Muon(matrices, weight_decay=0.01, momentum=0.9, adjust_lr_fn="match_rms_adamw"),
            "adam": torch.optim.Adam([each for each in self.parameters if not _is_matrix(each)], betas=(0.9, 0.99)),
        }

    def stateful_parts(self) -> dict[str, Any]:
        """All that a checkpoint must hold."""
        return {"network": self.network, "critic": self.critic, **self.optimisers}

    def iterate(self, envs: Sequence[RolloutEnv], progress: float, *, critic_only: bool = False) -> dict[str, float]:
        """One rollout and its updates. `progress` runs from 0 to 1, and anneals the learning rate and the entropy."""
        recipe = self.recipe
        rate = recipe.learning_rate * min(1.0, max(_DECAY_SLOPE * (1 - progress), _LAST_RATE))
        for optimiser in self.optimisers.values():
            optimiser.param_groups[0]["lr"] = rate
        self.network.requires_grad_(not critic_only)
        power = recipe.first_power + progress * (recipe.last_power - recipe.first_power)
        rollouts = [self._collect(env, power) for env in envs]
        steps_a_minibatch = max(round(recipe.minibatch / fmean(env.size for env in envs)), 1)
        return self._update(rollouts, steps_a_minibatch, recipe.entropy * (1 - progress))

    @torch.no_grad()
    def _collect(self, env: RolloutEnv, power: float) -> list[RolloutStep]:
        recipe, spec = self.recipe, env.spec
        taken, values, costs, dones = [], [], [], []
        for step in range(recipe.horizon + 1):  # the last only gives the value to bootstrap from
            features = self.network.features(env.observation, spec.scene.grid, searches=spec.action != "target")
            logits, embeddings = self.network.score_candidates(*features[:4])
            privileged = env.privileged()
            log_values = self.critic(embeddings, features.mask, privileged)[0]
            values.append(
                log_values.clamp(max=_LOG_VALUES[1]).exp() * nn.functional.pad(features.mask, (0, 1), value=1)
            )
            if step < recipe.horizon:
                log_probs = logits.log_softmax(1)
                gumbel = -(-torch.rand_like(logits).log()).log()
                action = (log_probs + gumbel).argmax(1, keepdim=True)
                errors, done = env.step(features.choices.gather(1, action)[:, 0].numpy())
                taken.append((features, privileged, action, log_probs.gather(1, action)[:, 0]))
                costs.append(_KNEE * ((1 + errors / _KNEE) ** power - 1) / power)
                dones.append(done)
        stacked = torch.stack(values), torch.stack(costs), torch.stack(dones)
        targets = zip(*advantages_and_targets(*stacked, recipe.discount, recipe.trace_decay), strict=True)
        return [RolloutStep(*what, *target) for what, target in zip(taken, targets, strict=True)]

    def _update(self, rollouts: list[list[RolloutStep]], together: int, entropy_weight: float) -> dict[str, float]:
        """A minibatch is `together` steps. Rollouts take turns, so that it mixes them."""
        metrics = []
        for _ in range(self.recipe.epochs):
            order = torch.randperm(self.recipe.horizon).tolist()
            steps = [rollouts[env][step] for step in order for env in torch.randperm(len(rollouts)).tolist()]
            for start in range(0, len(steps), together):
                for optimiser in self.optimisers.values():
                    optimiser.zero_grad()
                for step in steps[start : start + together]:
                    loss, readings = self._loss(step, entropy_weight)
                    torch.autograd.backward(loss / together)
                    metrics.append(readings)
                nn.utils.clip_grad_norm_(self.parameters, _MAX_GRAD_NORM, foreach=True)
                for optimiser in self.optimisers.values():
                    optimiser.step()
        return dict(zip(("entropy", "approx_kl", "value_loss"), torch.stack(metrics).mean(0).tolist(), strict=True))

    def _loss(self, step: RolloutStep, entropy_weight: float) -> tuple[Tensor, Tensor]:
        logits, embeddings = self.network.score_candidates(*step.features[:4])
        log_probs = logits.log_softmax(1)
        log_ratio = log_probs.gather(1, step.action)[:, 0] - step.log_prob
        ratio, clip = log_ratio.exp(), self.recipe.clip
        surrogate = torch.minimum(ratio * step.advantage, ratio.clamp(1 - clip, 1 + clip) * step.advantage).mean()
        entropy = -(log_probs.clamp(min=_LEAST_LOG_PROB).exp() * log_probs.clamp(min=_LEAST_LOG_PROB)).sum(1).mean()
        informed, auxiliary = self.critic(embeddings, step.features.mask, step.privileged)
        value_loss = _poisson_deviance(informed, step)
        critic_loss = value_loss + _AUXILIARY_WEIGHT * _poisson_deviance(auxiliary, step)
        loss = _VALUE_WEIGHT * critic_loss - surrogate - entropy_weight * entropy
        approx_kl = (ratio - 1 - log_ratio).mean()
        return loss, torch.stack([entropy, approx_kl, value_loss]).detach()


def gae(values: Tensor, costs: Tensor, continues: Tensor, gamma: float, gae_lambda: float) -> Tensor:
    """Generalised advantage estimation (Schulman et al. 2016): by how much each step's cost exceeded its value.

    Time is the first axis, and `values` has one step more. Where `continues` is 0 an episode was truncated. The value
    of its last observation is not known, so that step teaches nothing.
    """
    excess = ((1 - gamma) * costs + gamma * values[1:] - values[:-1]) * continues
    for step in reversed(range(len(costs) - 1)):
        excess[step] += gamma * gae_lambda * continues[step] * excess[step + 1]
    return excess


def advantages_and_targets(
    values: Tensor, costs: Tensor, dones: Tensor, gamma: float, gae_lambda: float
) -> tuple[Tensor, Tensor, Tensor]:
    """(steps, scenes) normalised advantages, then the critic's targets and their weights, both shaped as `costs`.

    `costs` is (steps, scenes, slots + 1) and `dones` is (steps, batches).
    """
    continues = (~dones).repeat_interleave(costs.shape[1] // dones.shape[1], 1)[..., None].float()
    excess = gae(values, costs, continues, gamma, gae_lambda)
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


def _poisson_deviance(log_value: Tensor, step: RolloutStep) -> Tensor:
    """It is least at the mean and, unlike a square, is not ruled by the largest errors."""
    log_value, target = log_value.clamp(*_LOG_VALUES), step.value_target
    deviance = log_value.exp() - target * (1 + log_value - (target + 1e-9).log())
    return (deviance * step.value_weight).sum(1).mean()


def _is_matrix(weights: Tensor) -> bool:
    return weights.ndim == 2 and min(weights.shape) > 1
