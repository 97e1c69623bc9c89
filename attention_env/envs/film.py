"""A scenario's painted frames with their exact masks, for experiments in vision."""

from collections.abc import Iterator
from typing import Any

from attention_env.envs import frame
from attention_env.envs.batch import Batch
from attention_env.scenario import ScenarioLike, Split, load_scenario
from attention_env.world.painting import Shot


def film(scenario: ScenarioLike, seed: int = 0, *, split: Split = "train", **changes: Any) -> Iterator[Shot]:
    """Each frame of the episode that an environment with this seed and split plays first.

    `changes` are any keys of the scenario, such as `camera={"texture": 1, "pan": 2}`.
    """
    batch = Batch(load_scenario(scenario, **changes), 1, split)
    batch.seed(int(seed))
    return _shots(batch)


def _shots(batch: Batch) -> Iterator[Shot]:
    out, scores, errors = batch.blank()
    batch.run(frame.BEGIN, out, scores, errors)
    while not scores["truncated"][0]:
        batch.run(frame.ADVANCE, out, scores, errors)
        batch.run(frame.CORRECT, out, scores, errors)  # for its word on whether this frame is the last
        yield batch.present().shot(batch.scenario)
