"""A network that treats tracks as a set, and scores tracks and regions alike."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from attention_env.numerics.records import Array
from attention_env.observer.observation import Observation
from attention_env.policies.decoding import hidden, kept_columns
from attention_env.policies.features import PLAIN_FACTS, VERSION, Features, describe, facts_of
from attention_env.policies.place_features import LINKS
from attention_env.policies.track_features import (
    GAIN,
    LEAST_CONFIDENT,
    MAY_REST,
    NEGLECT,
    OVER_PRICE,
    OWN_FEATURES,
    PURSUED,
    SHARED_FEATURES,
    SINCE_LOOKED,
    SUSPECTED_ERROR,
    UNEXPLAINED,
)
from attention_env.scenario import Spec

MASKED_LOGIT = -1e9  # of a choice that is not on offer
_MESSAGE_SIZE = 12  # numbers that a track tells the others
# A new network starts as a plain rule, which saves it the first seconds of learning. It looks where there is doubt
# or neglect, and rests if the Whittle index there is below the price of a look. These are the features' weights.
_FIRST_RULE = {
    SUSPECTED_ERROR: 2.0,
    SINCE_LOOKED: 4.0,
    LEAST_CONFIDENT: 2.0,
    PURSUED: 1.0,
    GAIN: 1.0,
    NEGLECT: 3.0,
    UNEXPLAINED: 1.0,
}
_FIRST_RESTING = -4.0


class SetNetwork(nn.Module):
    """Scores each slot and each cell. Reordering the slots reorders the scores, and their number is free.

    Each candidate is first encoded alone. Tracks then pass messages, weighted by how well a look at the candidate
    would measure them, how near they are to it, and how near to the way there; all also hear their mean.

    Args:
        width: the size of the hidden layers.
        shortlist: how many cells are scored. A fixed rule picks them, by unexplained saliency, neglect and coverage.
        hide: observation columns that the network must do without.
        version: that of its features.
    """

    def __init__(self, width: int = 64, shortlist: int = 4, hide: Sequence[str] = (), version: int = VERSION) -> None:
        super().__init__()
        self.settings: dict[str, Any] = {"width": width, "shortlist": shortlist, "hide": list(hide)}
        self.shortlist, self.version, self.embedding_size = shortlist, version, width // 2
        self._kept = kept_columns(hide)
        own, shared = OWN_FEATURES[version], SHARED_FEATURES[version]
        # The layers' names are stored in every saved policy.
        self.own, self.shared = nn.Linear(own, width, bias=False), nn.Linear(shared, width)
        self.alone = nn.Linear(width, width // 2)
        self.message = nn.Linear(width // 2, _MESSAGE_SIZE)
        self.together = nn.Linear(width // 2 + LINKS * _MESSAGE_SIZE, width, bias=False)
        self.context = nn.Linear(shared + _MESSAGE_SIZE, width)
        self.summary = nn.Linear(width, width // 2)
        self.score, self.shortcut = nn.Linear(width // 2, 1), nn.Linear(own, 1, bias=False)
        for layer in (self.own, self.alone, self.together, self.summary):
            nn.init.orthogonal_(layer.weight, 2**0.5)
        for layer in (self.score, self.shortcut):
            nn.init.normal_(layer.weight, std=0.01)
        if version > 1:
            self.resting = nn.Linear(own + width // 2, 1)
            with torch.no_grad():
                self.resting.weight.zero_()[0, OVER_PRICE] = _FIRST_RESTING
                self.resting.bias.zero_()
                self.shortcut.weight[0, list(_FIRST_RULE)] = torch.tensor([*_FIRST_RULE.values()])

    def forward(self, observation: Mapping[str, Any], grid: tuple[int, int], spec: Spec | None = None) -> Tensor:
        """(scenes, slots + cells) logits, from a batched observation and the grid's (columns, rows).

        Without the task's `spec`, it assumes the default sensor and filter, and the plain MSE.
        """
        features = self.features(observation, grid, facts_of(spec) if spec else PLAIN_FACTS)
        choices = features.mask.shape[1] + grid[0] * grid[1]
        return scatter_logits(features, self.score_candidates(*features[:4], rests=False)[0], choices)

    def features(
        self,
        observation: Mapping[str, Any],
        grid: tuple[int, int],
        facts: Array = PLAIN_FACTS,
        *,
        searches: bool = True,
    ) -> Features:
        """From arrays or tensors. No gradient flows to the observation."""
        arrays = {key: torch.as_tensor(observation[key]).numpy(force=True) for key in Observation._fields}
        seen = Observation(*(np.ascontiguousarray(each, np.float32) for each in hidden(arrays, self._kept).values()))
        features = describe(seen._replace(mask=seen.mask.copy()), grid, self.shortlist * searches, facts, self.version)
        return Features(*(torch.from_numpy(each).to(self.own.weight.device) for each in features))

    def score_candidates(
        self, own: Tensor, shared: Tensor, links: Tensor, mask: Tensor, rests: bool = True
    ) -> tuple[Tensor, Tensor]:
        """(scenes, candidates) logits, and the (scenes, candidates, embedding_size) embeddings that they come from.

        With `rests`, one more logit is that of resting. It is masked in scenes whose looks have no cost.
        """
        slots = mask.shape[1]
        alone = self.alone(self.own(own).add_(self.shared(shared)[:, None]).relu_()).relu()
        messages = self.message(alone)[:, :slots]
        heard = (links @ messages).reshape(own.shape[0], -1, LINKS * _MESSAGE_SIZE)
        context = self.context(torch.cat([shared, masked_mean(messages, mask)], 1))
        embeddings = self.summary(self.together(torch.cat([alone, heard], 2)).add_(context[:, None]).relu_()).relu()
        logits = (self.score(embeddings) + self.shortcut(own)).squeeze(2)
        parts = [torch.where(mask > 0, logits[:, :slots], MASKED_LOGIT), logits[:, slots:]]
        if rests and self.version > 1:
            resting = self._resting_logit(torch.cat(parts, 1), own, embeddings)
            # Masked below the empty slots, so that a scene with no tracks takes one of those, which is a search.
            parts.append(torch.where(shared[:, MAY_REST, None] > 0, resting, 2 * MASKED_LOGIT))
        return torch.cat(parts, 1), embeddings

    def _resting_logit(self, logits: Tensor, own: Tensor, embeddings: Tensor) -> Tensor:
        """The best look's logit, plus a judgement of whether the likely looks are worth their cost."""
        chances = logits.detach().softmax(1)[:, None]
        margin: Tensor = self.resting(torch.cat([chances @ own, chances @ embeddings], 2))[:, 0]
        return logits.amax(1, keepdim=True).clamp(min=MASKED_LOGIT / 2) + margin

    def upgraded(self) -> "SetNetwork":
        """A network for the latest features, with this one's weights and none on the features that it lacked."""
        network = SetNetwork(**self.settings)
        weights, shared = network.state_dict(), SHARED_FEATURES[self.version]
        added = SHARED_FEATURES[VERSION] - shared
        for name, old in self.state_dict().items():
            if name == "context.weight":  # the mean message follows the shared features
                weights[name] = torch.cat([old[:, :shared], old.new_zeros(len(old), added), old[:, shared:]], 1)
            else:
                weights[name] = nn.functional.pad(old, (0, weights[name].shape[-1] - old.shape[-1]))
        network.load_state_dict(weights)
        return network


def may_rest(shared: Tensor) -> bool:
    """Whether any scene may, by its shared features. Those of version 1 do not say, and it never rests."""
    return bool(shared[:, MAY_REST : MAY_REST + 1].any())


def scatter_logits(features: Features, logits: Tensor, actions: int) -> Tensor:
    """From the logits of the candidates, and of resting if it has one, to those of all actions. Resting is the last."""
    choices = features.choices[:, : logits.shape[1]].clamp(max=actions - 1)
    return logits.new_full((len(logits), actions), MASKED_LOGIT).scatter(1, choices, logits)


def masked_mean(values: Tensor, mask: Tensor) -> Tensor:
    """(scenes, size), from (scenes, slots, size)."""
    return (mask[:, None] @ values)[:, 0] / mask.sum(1, keepdim=True).clamp(min=1)
