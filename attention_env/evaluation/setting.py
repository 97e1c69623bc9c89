"""What a reader of the results needs to know about a scenario."""

import json
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

from attention_env.evaluation.episodes import episode_length
from attention_env.scenario import Scenario, Split
from attention_env.world.planning import RECORDING_PARTS, recording_windows


@dataclass(frozen=True)
class Setting:
    source: str | None  # as typed; None for an object
    description: str
    frames: int
    labelled: bool
    weighted: bool
    cutoff: float  # px, of GOSPA
    recording: dict[str, Any] | None  # what was fitted, and which part is used
    scenario: dict[str, Any]  # its keys, as in a scenario file

    @classmethod
    def of(cls, scenario: Scenario, source: str | None, split: Split) -> Self:
        keys = scenario.model_dump(exclude_unset=True, exclude_none=True, exclude={"recording": {"source"}})
        return cls(
            source=source,
            description=scenario.description,
            frames=episode_length(scenario, split),
            labelled=scenario.labelled,
            weighted=any(weight != 1 for weight in scenario.score.relevance.values()),
            cutoff=scenario.spec.cutoff,
            recording=_recording_facts(scenario, split),
            scenario=plain(keys),
        )

    def notes(self) -> list[str]:
        if not (facts := self.recording):
            return []
        return [
            "Read as {layout}: scale {scale:.4g} px per unit, radius {radius:.3g} px, "
            "filter noise {filter_noise:.3g} px²/frame⁴.".format(**facts),
            "Split '{split}': {share[0]:.0%} to {share[1]:.0%} of the recording, the file's frames {first:.10g} to "
            "{last:.10g}. Episodes are windows of {frames} frames, with {windows:,} possible starts; they overlap, so "
            "intervals hold for this recording alone.".format(**facts, frames=self.frames),
        ]


def plain(keys: Any) -> Any:
    """As strict JSON holds it: lists for tuples, and "inf" for an unlimited value."""
    text = json.dumps(
        keys, default=lambda value: value.model_dump(exclude_unset=True) if hasattr(value, "model_dump") else str(value)
    )
    return json.loads(text, parse_constant=lambda _: "inf")


def play_command(scenario: str, policy: str, seed: int, split: str, changes: dict[str, Any]) -> str:
    words = ["attention-env", "play", _not_an_option(scenario), "--policy", _not_an_option(policy), "--seed", str(seed)]
    words += ["--split", split] if split != "test" else []
    return shlex.join([*words, *(word for each in assignments(changes) for word in ("--set", each))])


def assignments(changes: dict[str, Any]) -> Iterator[str]:
    """The changes as `--set` takes them."""
    for key, change in changes.items():
        parts = {f"{key}.{name}": part for name, part in change.items()} if isinstance(change, dict) else {key: change}
        yield from (f"{name}={_toml(value)}" for name, value in parts.items())


def _not_an_option(path: str) -> str:
    return f"./{path}" if path.startswith("-") else path


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {_toml(part)}" for key, part in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_toml, value)) + "]"
    return "inf" if value == "inf" else json.dumps(value, ensure_ascii=False)


def _recording_facts(scenario: Scenario, split: Split) -> dict[str, Any] | None:
    if not (recording := scenario.recording):
        return None
    (starts, frames), file = recording_windows(scenario, split), recording.trajectories
    return {
        "layout": file.layout,
        "scale": recording.fit.scale,
        "radius": recording.radius or recording.fit.radius,
        "filter_noise": scenario.spec.filter.process_noise,
        "split": split,
        "share": list(RECORDING_PARTS[split]),
        "first": file.first_frame + int(starts[0]) * file.frame_step,
        "last": file.first_frame + int(starts[-1] + frames - 1) * file.frame_step,
        "windows": len(starts),
    }
