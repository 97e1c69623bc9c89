"""The random policy."""

import numpy as np

from attention_env.common.settings import Settings
from attention_env.numerics.jit import Array, entry_kernel
from attention_env.numerics.rng import branch, uniform
from attention_env.observer.observation import Observation
from attention_env.policies.protocol import Chooser
from attention_env.scenario import Spec


class RandomSettings(Settings):
    seed: int = 0


class RandomPolicy(Chooser):
    """Any action that does not waste the frame, each as likely as another.

    Asked to be deterministic, it hashes the observation, so an episode does not depend on the batch that it is in.
    """

    def __init__(self, name: str, spec: Spec, rule: str, settings: RandomSettings) -> None:
        super().__init__(name, spec)
        self.settings = settings
        self._generator = np.random.default_rng(settings.seed % 2**64)

    def choose(self, observation: Observation, deterministic: bool) -> Array:
        seed = np.uint64(self.settings.seed % 2**64 if deterministic else self._generator.integers(2**63))
        choices = np.empty(len(observation.mask), np.int64)
        cells = 0 if self.spec.action == "target" else self.spec.scene.cells
        _choose_all(seed, self.spec.action != "region", cells, observation, choices)
        return choices


@entry_kernel
def _choose_all(seed: np.uint64, slots_allowed: bool, cells: int, batch: Observation, choices: Array) -> None:
    for scene in range(len(choices)):
        mask, bits, tracks = batch.mask[scene], seed, 0
        for word in batch.cells[scene].view(np.uint32).flat:
            bits = bits * np.uint64(31) + np.uint64(word)
        for slot in range(len(mask)):
            bits = branch(bits, int(batch.tracks[scene, slot, 0] * 2**30))
            tracks += slots_allowed and mask[slot] > 0
        rank = int(uniform(bits) * (tracks + cells))
        choices[scene] = len(mask) + rank - tracks if cells else 0
        for slot in range(len(mask) * slots_allowed):
            if mask[slot] > 0:
                if rank == 0:
                    choices[scene] = slot
                rank -= 1
