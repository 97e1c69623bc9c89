"""A scenario's painted frames with their exact masks, for experiments in vision."""

from collections.abc import Iterator
from typing import Any

from attention_env.envs import step
from attention_env.envs.batch import Batch
from attention_env.scenario import ScenarioLike, Split, load_scenario
from attention_env.world.painting import Painter, Shot


def film(scenario: ScenarioLike, seed: int = 0, *, split: Split = "train", **changes: Any) -> Iterator[Shot]:
    """Each frame of the episode that an environment with this seed and split plays first.

    `changes` are any keys of the scenario, such as `camera={"texture": 1, "pan": 2}`.
    """
    batch = Batch(load_scenario(scenario, **changes), 1, split)
    batch.seed(int(seed))
    return _shots(batch)


def _shots(batch: Batch) -> Iterator[Shot]:
    out, scores, errors = batch.blank()
    batch.run(step.BEGIN, out, scores, errors)
    painter = Painter(batch.scenario)
    for _ in range(batch.frames):
        batch.run(step.ADVANCE, out, scores, errors)
        yield painter.shoot(batch.present().contents(0))
