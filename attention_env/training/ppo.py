"""Proximal policy optimisation (Schulman et al. 2017), with three changes that cut the noise of its gradient.

- The critic sees the truth, and values each track apart, so that a frame teaches it once for every track.
- Large errors count for less than their square at first, and for nearly all of it by the end.
- Advantages are scaled world by world, so that hard worlds do not drown easy ones.
"""

from collections.abc import Sequence
from statistics import fmean
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from attention_env.policies.features import Features
from attention_env.training.hindsight import HINDSIGHT_COLUMNS
from attention_env.training.network import SetNetwork, masked_mean
from attention_env.training.recipe import Recipe
from attention_env.training.rollout import WORLDS, Troupe

_TYPICAL_LOG_ERROR = 3.0
_KNEE = 20.0  # px²: smaller errors always count in full


class Critic(nn.Module):
    """The logarithm of each slot's coming error, as a discounted mean; last, that of the targets with no track."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.blind = nn.Linear(size, 1)
        self.belief, self.truth = nn.Linear(size, 32), nn.Linear(HINDSIGHT_COLUMNS, 32, bias=False)
        self.rest = nn.Linear(size, size)
        self.value = nn.Linear(32, 1)

    def forward(self, summary: Tensor, mask: Tensor, hindsight: Tensor) -> tuple[Tensor, Tensor]:
        """Two (scenes, slots + 1) estimates: with hindsight, and without."""
        tracks = summary[:, : mask.shape[1]]
        rows = torch.cat([tracks, self.rest(masked_mean(tracks, mask))[:, None]], 1)
        informed = self.value((self.belief(rows) + self.truth(hindsight)).relu_())
        return informed[..., 0] + _TYPICAL_LOG_ERROR, self.blind(rows)[..., 0] + _TYPICAL_LOG_ERROR


class Frame(NamedTuple):
    """One frame of a troupe, as it is learned from."""

    features: Features
    hindsight: Tensor
    choice: Tensor  # (scenes, 1)
    log_chance: Tensor  # (scenes,)
    advantage: Tensor  # (scenes,)
    target: Tensor  # (scenes, slots + 1) px²
    weight: Tensor  # (scenes, slots + 1): of each slot in the critic's loss


class Learner:
    def __init__(self, network: SetNetwork, recipe: Recipe) -> None:
        self.network, self.recipe, self.critic = network, recipe, Critic(network.summary_size)
        self.parameters = [*network.parameters(), *self.critic.parameters()]
        matrices = [each for each in self.parameters if _is_matrix(each)]
        self.optimisers = {
            "muon": torch.optim.Muon(matrices, weight_decay=0.01, momentum=0.9, adjust_lr_fn="match_rms_adamw"),
            "adam": torch.optim.Adam([each for each in self.parameters if not _is_matrix(each)], betas=(0.9, 0.99)),
        }

    def parts(self) -> dict[str, Any]:
        """All that a checkpoint must hold."""
        return {"network": self.network, "critic": self.critic, **self.optimisers}

    def improve(self, troupes: Sequence[Troupe], progress: float, *, critic_only: bool = False) -> dict[str, float]:
        """One rollout and its updates. `progress` runs from 0 to 1, and winds down the step size and exploration."""
        recipe = self.recipe
        for optimiser in self.optimisers.values():
            optimiser.param_groups[0]["lr"] = recipe.learning_rate * min(1.0, max(1.5 * (1 - progress), 0.02))
        self.network.requires_grad_(not critic_only)
        power = recipe.first_power + progress * (recipe.last_power - recipe.first_power)
        rollouts = [self._roll(troupe, power) for troupe in troupes]
        together = max(round(recipe.minibatch / fmean(troupe.size for troupe in troupes)), 1)
        totals, count = torch.zeros(3), 0
        for _ in range(recipe.epochs):
            # Troupes take turns, so that a minibatch mixes them.
            order = torch.randperm(recipe.horizon).tolist()
            frames = [rollouts[troupe][frame] for frame in order for troupe in torch.randperm(len(troupes)).tolist()]
            for start in range(0, len(frames), together):
                for optimiser in self.optimisers.values():
                    optimiser.zero_grad()
                for frame in frames[start : start + together]:
                    loss, readings = self._loss(frame, recipe.entropy * (1 - progress))
                    torch.autograd.backward(loss / together)
                    totals, count = totals + readings, count + 1
                nn.utils.clip_grad_norm_(self.parameters, 1.0, foreach=True)
                for optimiser in self.optimisers.values():
                    optimiser.step()
        return dict(zip(("entropy", "divergence", "critic_loss"), (totals / count).tolist(), strict=True))

    @torch.no_grad()
    def _roll(self, troupe: Troupe, power: float) -> list[Frame]:
        seen, values, costs, endings, spec = [], [], [], [], troupe.spec
        for frame in range(self.recipe.horizon + 1):
            features = self.network.describe(troupe.observation, spec.scene.grid, searches=spec.action != "target")
            logits, summary = self.network.weigh(*features[:4])
            hindsight = troupe.hindsight()
            log_values = self.critic(summary, features.mask, hindsight)[0]
            values.append(log_values.clamp(max=16).exp() * _valued(features.mask))
            if frame < self.recipe.horizon:
                log_chances = logits.log_softmax(1)
                choice = (log_chances - (-torch.rand_like(logits).log()).log()).argmax(1, keepdim=True)
                cost, ended = troupe.step(features.choices.gather(1, choice)[:, 0].numpy())
                seen.append((features, hindsight, choice, log_chances.gather(1, choice)[:, 0]))
                costs.append(_KNEE * ((1 + cost / _KNEE) ** power - 1) / power)
                endings.append(ended)
        lessons = zip(*self._judge(torch.stack(values), torch.stack(costs), torch.stack(endings), troupe), strict=True)
        return [Frame(*what, *lesson) for what, lesson in zip(seen, lessons, strict=True)]

    def _judge(self, values: Tensor, costs: Tensor, ended: Tensor, troupe: Troupe) -> tuple[Tensor, Tensor, Tensor]:
        """Advantages, the critic's targets and their weights. An episode's last frame teaches nothing."""
        discount, frames = self.recipe.discount, len(costs)
        goes_on = (~ended).repeat_interleave(troupe.each, 1)[..., None].float()
        excess = ((1 - discount) * costs + discount * values[1:] - values[:-1]) * goes_on
        for frame in reversed(range(frames - 1)):
            excess[frame] += discount * self.recipe.trace_decay * goes_on[frame] * excess[frame + 1]
        targets = (values[:-1] + excess).clamp(min=0)

        # A world's scale holds from one ending to the next.
        spell = (ended.cumsum(0) - ended.long()) * WORLDS + torch.arange(WORLDS)

        def spell_mean(amounts: Tensor) -> Tensor:
            means = amounts.reshape(frames, WORLDS, -1).mean(2).flatten()
            means = spell.flatten().bincount(means) / spell.flatten().bincount().clamp(min=1)
            return means[spell].repeat_interleave(troupe.each, 1)

        advantages = spell_mean(excess.sum(2)) - excess.sum(2)
        advantages /= spell_mean(advantages.square()).sqrt() + 1e-8
        weights = (values[:-1] > 0) * goes_on / (spell_mean((targets + values[:-1]).sum(2) / 2)[..., None] + 1e-3)
        return advantages, targets, weights

    def _loss(self, frame: Frame, exploration: float) -> tuple[Tensor, Tensor]:
        logits, summary = self.network.weigh(*frame.features[:4])
        log_chances = logits.log_softmax(1)
        change = log_chances.gather(1, frame.choice)[:, 0] - frame.log_chance
        ratio, clip = change.exp(), self.recipe.clip
        gain = torch.minimum(ratio * frame.advantage, ratio.clamp(1 - clip, 1 + clip) * frame.advantage).mean()
        entropy = -(log_chances.clamp(min=-30).exp() * log_chances.clamp(min=-30)).sum(1).mean()
        informed, blind = self.critic(summary, frame.features.mask, frame.hindsight)
        misfit = _deviance(informed, frame)
        loss = 0.5 * (misfit + 0.5 * _deviance(blind, frame)) - gain - exploration * entropy
        return loss, torch.stack([entropy, (ratio - 1 - change).mean(), misfit]).detach()


def _is_matrix(weights: Tensor) -> bool:
    return weights.ndim == 2 and min(weights.shape) > 1


def _valued(mask: Tensor) -> Tensor:
    return nn.functional.pad(mask, (0, 1), value=1.0)


def _deviance(log_value: Tensor, frame: Frame) -> Tensor:
    """Poisson's, which is least at the mean and, unlike a square, is not ruled by the largest errors."""
    log_value = log_value.clamp(-12, 16)
    excess = log_value.exp() - frame.target * (1 + log_value - (frame.target + 1e-9).log())
    return (excess * frame.weight).sum(1).mean()
