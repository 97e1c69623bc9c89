"""A network that treats tracks as a set, and scores tracks and regions alike."""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor, nn

from attention_env.training.features import LINKS, OWN_FEATURES, SHARED_FEATURES, Features, Grid, describe
from attention_env.training.hiding import hidden, kept_columns

NEVER = -1e9  # the score of a choice that is not on offer
_MESSAGE = 12  # numbers that a track tells the others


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
        self.shortlist, self.summary_size = shortlist, width // 2
        self._kept = {key: torch.from_numpy(kept) for key, kept in kept_columns(hide).items()}
        self.own, self.shared = nn.Linear(OWN_FEATURES, width, bias=False), nn.Linear(SHARED_FEATURES, width)
        self.alone = nn.Linear(width, width // 2)
        self.message = nn.Linear(width // 2, _MESSAGE)
        self.together = nn.Linear(width // 2 + LINKS * _MESSAGE, width, bias=False)
        self.context = nn.Linear(SHARED_FEATURES + _MESSAGE, width)
        self.summary = nn.Linear(width, width // 2)
        self.score, self.shortcut = nn.Linear(width // 2, 1), nn.Linear(OWN_FEATURES, 1, bias=False)
        for layer in (self.own, self.alone, self.together, self.summary):
            nn.init.orthogonal_(layer.weight, 2**0.5)
        for layer in (self.score, self.shortcut):
            nn.init.normal_(layer.weight, std=0.01)

    def forward(self, observation: Mapping[str, Tensor], grid: Grid) -> Tensor:
        """(scenes, slots + cells) logits, from a batched observation."""
        features = self.describe(observation, grid)
        return self.spread(features, self.weigh(features)[0], observation["cells"].shape[1])

    def describe(self, observation: Mapping[str, Tensor], grid: Grid, *, searches: bool = True) -> Features:
        return describe(hidden(observation, self._kept), grid, self.shortlist * searches)

    def weigh(self, features: Features) -> tuple[Tensor, Tensor]:
        """(scenes, candidates) logits, and the (scenes, candidates, summary_size) summaries that they come from."""
        own, shared, links, mask = features[:4]
        alone = self.alone((self.own(own) + self.shared(shared)[:, None]).relu_()).relu()
        messages = self.message(alone)[:, : mask.shape[1]]
        heard = (links.flatten(1, 2) @ messages).reshape(own.shape[0], own.shape[1], LINKS * _MESSAGE)
        context = self.context(torch.cat([shared, masked_mean(messages, mask)], 1))
        summary = self.summary((self.together(torch.cat([alone, heard], 2)) + context[:, None]).relu_()).relu()
        logits = (self.score(summary) + self.shortcut(own))[..., 0]
        return torch.where(features.allowed, logits, NEVER), summary

    def spread(self, features: Features, logits: Tensor, cells: int) -> Tensor:
        """From the candidates' logits to those of all slots and cells."""
        slots = features.mask.shape[1]
        of_cells = logits.new_full((logits.shape[0], cells + self.shortlist), NEVER)
        return torch.cat([logits[:, :slots], of_cells.scatter(1, features.cells, logits[:, slots:])[:, :cells]], 1)


def masked_mean(values: Tensor, mask: Tensor) -> Tensor:
    """(scenes, size), from (scenes, slots, size)."""
    return (values * (mask / mask.sum(1, keepdim=True).clamp(min=1))[..., None]).sum(1)
