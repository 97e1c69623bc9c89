"""The planner: it estimates what each look would save, and searches for the route that saves most."""

from typing import Any

import numpy as np

from attention_env.numerics.jit import Array, allocating_entry_kernel
from attention_env.observer.observation import Observation
from attention_env.policies.lookahead.prospects import MOST_CELLS, Prospect, survey
from attention_env.policies.lookahead.route import new_beam, plan
from attention_env.policies.lookahead.settings import Assumptions, LookaheadSettings
from attention_env.policies.protocol import Chooser
from attention_env.policies.reading import columns_of, new_page, read
from attention_env.scenario import Spec

__all__ = ["LookaheadPolicy", "LookaheadSettings"]

_PROSPECT = Prospect.dtype


class LookaheadPolicy(Chooser):
    def __init__(self, name: str, spec: Spec, rule: str, settings: LookaheadSettings) -> None:
        super().__init__(name, spec)
        self.settings, self._assumptions = settings, Assumptions.one(**settings.model_dump())

    def choose(self, observation: Observation, deterministic: bool) -> Array:
        return self._choose_by(_choose_all, self._assumptions, observation, 4 * self.spec.slots)


@allocating_entry_kernel
def _choose_all(assumptions: Any, models: Any, batch: Observation, choices: Array, scenes: Array) -> None:
    assume, model, most = assumptions[0], models[0], batch.mask.shape[1] + MOST_CELLS
    page, per_cell, prospects = new_page(batch), np.empty(batch.cells.shape[1]), np.zeros(most, _PROSPECT)
    beam, spare, trial = new_beam(assume.width, most), new_beam(assume.width, most), np.empty(most)
    seen = columns_of(page)
    for scene in scenes:
        read(model, batch, scene, page)
        count = survey(assume, model, seen, per_cell, prospects)
        choices[scene] = plan(assume, model, seen, prospects[:count], beam, spare, trial)
