"""A network that treats tracks as a set, and scores tracks and regions alike."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from attention_env.observer.observation import Observation
from attention_env.policies.decoding import hidden, kept_columns
from attention_env.policies.features import LINKS, OWN_FEATURES, SHARED_FEATURES, Features, describe

MASKED_LOGIT = -1e9  # of a choice that is not on offer
_MESSAGE_SIZE = 12  # numbers that a track tells the others


class SetNetwork(nn.Module):
    """Scores each slot and each cell. Reordering the slots reorders the scores, and their number is free.

    Each candidate is first encoded alone. Tracks then pass messages, weighted by how well a look at the candidate
    would measure them, how near they are to it, and how near to the way there; all also hear their mean.

    Args:
        width: the size of the hidden layers.
        shortlist: how many cells are scored. A fixed rule picks them, by unexplained saliency, neglect and coverage.
        hide: observation columns that the network must do without.
    """

    def __init__(self, width: int = 64, shortlist: int = 4, hide: Sequence[str] = ()) -> None:
        super().__init__()
        self.settings = {"width": width, "shortlist": shortlist, "hide": list(hide)}
        self.shortlist, self.embedding_size = shortlist, width // 2
        self._kept = kept_columns(hide)
        # The layers' names are stored in every saved policy.
        self.own, self.shared = nn.Linear(OWN_FEATURES, width, bias=False), nn.Linear(SHARED_FEATURES, width)
        self.alone = nn.Linear(width, width // 2)
        self.message = nn.Linear(width // 2, _MESSAGE_SIZE)
        self.together = nn.Linear(width // 2 + LINKS * _MESSAGE_SIZE, width, bias=False)
        self.context = nn.Linear(SHARED_FEATURES + _MESSAGE_SIZE, width)
        self.summary = nn.Linear(width, width // 2)
        self.score, self.shortcut = nn.Linear(width // 2, 1), nn.Linear(OWN_FEATURES, 1, bias=False)
        for layer in (self.own, self.alone, self.together, self.summary):
            nn.init.orthogonal_(layer.weight, 2**0.5)
        for layer in (self.score, self.shortcut):
            nn.init.normal_(layer.weight, std=0.01)

    def forward(self, observation: Mapping[str, Any], grid: tuple[int, int]) -> Tensor:
        """(scenes, slots + cells) logits, from a batched observation and the grid's (columns, rows)."""
        features = self.features(observation, grid)
        return scatter_logits(
            features, self.score_candidates(*features[:4])[0], features.mask.shape[1] + grid[0] * grid[1]
        )

    def features(self, observation: Mapping[str, Any], grid: tuple[int, int], *, searches: bool = True) -> Features:
        """From arrays or tensors. No gradient flows to the observation."""
        arrays = {key: torch.as_tensor(observation[key]).numpy(force=True) for key in Observation._fields}
        seen = Observation(*(np.ascontiguousarray(each, np.float32) for each in hidden(arrays, self._kept).values()))
        features = describe(seen._replace(mask=seen.mask.copy()), grid, self.shortlist * searches)
        return Features(*(torch.from_numpy(each).to(self.own.weight.device) for each in features))

    def score_candidates(self, own: Tensor, shared: Tensor, links: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """(scenes, candidates) logits, and the (scenes, candidates, embedding_size) embeddings that they come from."""
        slots = mask.shape[1]
        alone = self.alone((self.own(own) + self.shared(shared)[:, None]).relu_()).relu()
        messages = self.message(alone)[:, :slots]
        heard = (links @ messages).reshape(own.shape[0], -1, LINKS * _MESSAGE_SIZE)
        context = self.context(torch.cat([shared, masked_mean(messages, mask)], 1))
        embeddings = self.summary((self.together(torch.cat([alone, heard], 2)) + context[:, None]).relu_()).relu()
        logits = (self.score(embeddings) + self.shortcut(own)).squeeze(2)
        return torch.cat([torch.where(mask > 0, logits[:, :slots], MASKED_LOGIT), logits[:, slots:]], 1), embeddings


def scatter_logits(features: Features, logits: Tensor, choices: int) -> Tensor:
    """From the candidates' logits to those of all slots and cells."""
    return logits.new_full((len(logits), choices), MASKED_LOGIT).scatter(1, features.choices, logits)


def masked_mean(values: Tensor, mask: Tensor) -> Tensor:
    """(scenes, size), from (scenes, slots, size)."""
    return (mask[:, None] @ values).flatten(1) / mask.sum(1, keepdim=True).clamp(min=1)
