"""All that a comparison measured, and what it was measured on."""

import json
import shlex
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from attention_env.common.archives import FORMAT, jsonable
from attention_env.evaluation.episodes import Floats, Sums, Trace, episode_length
from attention_env.evaluation.statistics import (
    Row,
    Summary,
    bootstrap_means,
    entrant_name,
    improvement,
    interval,
    quotient,
    ratio_draws,
    summarise,
)
from attention_env.scenario import Scenario, Split
from attention_env.world.config import RECORDING_PARTS, recording_windows

# The fields of a `Scoreboard` that JSON holds as they are.
PLAIN_FIELDS = (
    "failures", "episodes", "seed", "split", "sample", "changes", "policies", "references", "specs", "versions",
    "tune", "filters", "policy_files",
)  # fmt: skip
TUNED = "tuned"  # the folder of policy files, among the results
BASELINE_FILTER = "kalman"  # where filters are compared


class RuleSettings(NamedTuple):
    """What a hand-written rule ran with."""

    origin: Literal["tuned", "defaults", "custom"]
    values: dict[str, Any]
    file: str | None = None  # which of the `policy_files` holds them, if this comparison tuned them


class TrialResult(NamedTuple):
    """Of one policy on one scenario."""

    sums: Sums
    trace: Trace | None
    settings: RuleSettings | None

    @property
    def tuned(self) -> bool | None:
        return self.settings.origin == "tuned" if self.settings else None

    def arrays(self, prefix: str = "") -> dict[str, Any]:
        arrays = {f"{prefix}sums.{name}": array for name, array in self.sums._asdict().items()}
        if self.trace:
            arrays |= {f"{prefix}trace.{name}": array for name, array in self.trace._asdict().items()}
        if self.settings:
            arrays[f"{prefix}settings"] = json.dumps(self.settings._asdict())
        return arrays

    @classmethod
    def from_arrays(cls, arrays: dict[str, Any], prefix: str = "") -> Self:
        totals = {name: arrays[key] for name in Sums._fields if (key := f"{prefix}sums.{name}") in arrays}
        if "looks" not in totals:  # version 0.1.0 looked once a frame, for nothing, and ranked by MSE
            totals |= {"looks": totals["frames"], "price": np.zeros_like(totals["frames"])}
            totals |= {"objective_error": totals["squared_error"], "objective_weight": totals["live"]}
        sums, trace, settings = Sums(**totals), None, None
        if f"{prefix}trace.frame" in arrays:
            trace = Trace(*(arrays[f"{prefix}trace.{name}"] for name in Trace._fields))
        if f"{prefix}settings" in arrays:
            settings = RuleSettings(**json.loads(str(arrays[f"{prefix}settings"])))
        return cls(sums, trace, settings)


@dataclass(frozen=True)
class ScenarioInfo:
    """What a reader of the results needs to know about a scenario."""

    source: str | None  # as typed; None for an object
    description: str
    frames: int
    labelled: bool
    weighted: bool  # whether targets differ in relevance
    cutoff: float  # px, of GOSPA
    recording: dict[str, Any] | None  # what was read and fitted, and which part is used
    scenario: dict[str, Any]  # its keys, as in a scenario file
    ranked_by_weight: bool = False
    look_cost: float | None = None  # px² a look

    @property
    def objective(self) -> str:
        """In words."""
        error = "weighted MSE" if self.ranked_by_weight else "MSE"
        return error if self.look_cost is None else f"{error} + {self.look_cost:g} × looks"

    @classmethod
    def of(cls, scenario: Scenario, source: str | None, split: Split) -> Self:
        left_out: Any = {"recording": {"source"}, "user_filter": True}
        keys = scenario.model_dump(exclude_unset=True, exclude_none=True, exclude=left_out)
        if (own := scenario.user_filter) is not None:
            keys["user_filter"] = getattr(own, "__name__", type(own).__name__)
        return cls(
            source=source,
            description=scenario.description,
            frames=episode_length(scenario, split),
            labelled=scenario.labelled,
            weighted=any(weight != 1 for weight in scenario.score.relevance.values()),
            cutoff=scenario.spec.cutoff,
            recording=_recording_facts(scenario, split),
            scenario=jsonable(keys),
            ranked_by_weight=scenario.spec.weighted,
            look_cost=scenario.spec.look_cost,
        )


@dataclass(frozen=True, eq=False, repr=False)
class Scoreboard:
    """Iterates over its rows. `results["occluders", "alternating"].mse` picks one."""

    episodes: int
    seed: int
    split: str
    sample: bool
    changes: dict[str, Any]
    versions: dict[str, str]
    scenarios: dict[str, ScenarioInfo]
    specs: dict[str, dict[str, Any]]  # each scenario's `Spec`, with every default filled in
    policies: dict[str, str | None]  # each name with what was typed for it; None for an object
    references: list[str]  # the names among them that are no policies
    runs: dict[tuple[str, str], TrialResult]  # by scenario and entrant
    baselines: dict[str, tuple[str, TrialResult]]  # the best of the three in each scenario
    failures: list[dict[str, str]]  # each with "scenario", "policy" and "error"
    tune: bool
    filters: dict[str, str | None]  # like `policies`; empty unless filters are compared
    policy_files: dict[str, dict[str, Any]]  # what tuning found: each file's name and keys
    folder: Path | None = None  # where these results are saved

    @cached_property
    def entrants(self) -> dict[str, tuple[str, str | None]]:
        """Each one's policy and filter."""
        filters: list[str | None] = [*self.filters] if self.filters else [None]
        return {entrant_name(*pair): pair for pair in product(self.policies, filters)}

    def is_reference(self, entrant: str) -> bool:
        return self.entrants[entrant][0] in self.references

    def run_of(self, row: Row) -> TrialResult:
        return self.runs[row.scenario, row.entrant]

    @cached_property
    def _scored(self) -> list[tuple[Row, Floats]]:
        """Each row with its resampled ratio."""
        scored = []
        for scenario, (_, baseline) in self.baselines.items():
            sums = {entrant: run.sums for (where, entrant), run in self.runs.items() if where == scenario}
            ranked = sorted(sums, key=lambda entrant: (self.is_reference(entrant), sums[entrant].objective))
            objectives, ratios = ratio_draws([sums[entrant] for entrant in ranked], baseline.sums)
            for entrant, objective, ratio in zip(ranked, objectives, ratios, strict=True):
                scored.append((self._row(scenario, entrant, objective, ratio), ratio))
        return scored

    def _row(self, scenario: str, entrant: str, objective_draws: Floats, ratio_draws: Floats) -> Row:
        run, info, (policy, filter) = self.runs[scenario, entrant], self.scenarios[scenario], self.entrants[entrant]
        baseline_name, baseline = self.baselines[scenario]
        sums, total = run.sums, Sums(*np.sum(run.sums, axis=1))
        mse_draws = objective_draws if info.objective == "MSE" else bootstrap_means([sums.squared_error], [sums.live])
        (ci_low, ci_high), (ratio_low, ratio_high) = interval(mse_draws), interval(ratio_draws)
        objective_low, objective_high = interval(objective_draws)
        false_error = total.false_tracks * info.cutoff**2 / 2  # GOSPA's price, which belongs to no target
        worst = int(sums.episode_objective.argmax())
        return Row(
            scenario=scenario,
            policy=policy,
            mse=sums.mse,
            ci_low=ci_low,
            ci_high=ci_high,
            episodes=len(sums.live),
            seed=self.seed,
            split=self.split,
            reference=policy in self.references,
            baseline=baseline_name,
            baseline_mse=baseline.sums.mse,
            ratio=quotient(sums.objective, baseline.sums.objective),
            ratio_low=ratio_low,
            ratio_high=ratio_high,
            improvement=improvement(sums, baseline.sums),
            weighted_mse=quotient(total.weighted_error, total.weight)
            if info.weighted or info.ranked_by_weight
            else None,
            missed=None if info.labelled else quotient(total.missed, total.frames),
            false_tracks=None if info.labelled else quotient(total.false_tracks, total.frames),
            switches=None if info.labelled else float(sums.switches.mean()),
            hidden_mse=quotient(total.hidden_error, total.hidden),
            visible_mse=quotient(total.squared_error - total.hidden_error - false_error, total.live - total.hidden),
            nees=quotient(total.nees, total.live - total.missed),
            worst_seed=self.seed + worst,
            worst_mse=float(sums.episode_mse[worst]),
            tuned=run.tuned,
            baseline_tuned=baseline.tuned,
            sample=self.sample,
            filter=filter,
            objective=sums.objective,
            objective_low=objective_low,
            objective_high=objective_high,
            baseline_objective=baseline.sums.objective,
            looks=None if info.look_cost is None else quotient(total.looks, total.frames),
        )

    @property
    def rows(self) -> list[Row]:
        """By scenario, best first, with the references last."""
        return [row for row, _ in self._scored]

    def ranking(self, scenario: str) -> list[Row]:
        return [row for row in self.rows if row.scenario == scenario]

    @cached_property
    def summary(self) -> list[Summary]:
        """Best first. It leaves out a scenario with no error to compare, and a policy that failed in any other."""
        rated = [(row, draws) for row, draws in self._scored if row.ratio is not None]
        scenarios, summaries = {row.scenario for row, _ in rated}, []
        for entrant in self.entrants:
            own = [(row, draws) for row, draws in rated if row.entrant == entrant]
            if own and len(own) == len(scenarios):
                summaries.append(summarise([row for row, _ in own], [draws for _, draws in own]))
        return sorted(summaries, key=lambda summary: (summary.reference, summary.ratio))

    def __iter__(self) -> Iterator[Row]:
        return iter(self.rows)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, key: tuple[str, str] | tuple[str, str, str]) -> Row:
        """By scenario, policy and filter. The filter is the first, if it is left out."""
        full = key if len(key) == 3 else (*key, next(iter(self.filters), None))
        return {(row.scenario, row.policy, row.filter): row for row in self.rows}[full]

    def baseline_name(self, scenario: str) -> str:
        """As an entrant."""
        return entrant_name(self.baselines[scenario][0], BASELINE_FILTER if self.filters else None)

    def rule_settings(self, scenario: str) -> dict[str, RuleSettings]:
        """Of each hand-written rule that ran in the scenario, and of its best baseline."""
        runs = {entrant: run for (where, entrant), run in self.runs.items() if where == scenario}
        if scenario in self.baselines:
            (policy, baseline), entrant = self.baselines[scenario], self.baseline_name(scenario)
            if entrant not in runs or self.policies.get(policy) != policy:  # a user's own may have its name
                runs[f"{entrant} (baseline)"] = baseline
        return {entrant: run.settings for entrant, run in runs.items() if run.settings}

    def play_command(self, row: Row) -> str | None:
        """The command that shows the row's worst episode; None for what has no name or file."""
        info, policy = self.scenarios[row.scenario], self.policies[row.policy]
        if (settings := self.run_of(row).settings) and settings.file:
            policy = str(self.folder / TUNED / settings.file) if self.folder else None
        filter = self.filters[row.filter] if row.filter else ""
        if info.source is None or policy is None or filter is None:
            return None
        words = ["attention-env", "play", _not_an_option(info.source), "--policy", _not_an_option(policy)]
        if filter:
            words += ["--filter", _not_an_option(filter)]
        words += ["--seed", str(row.worst_seed)]
        if self.split != "test":
            words += ["--split", self.split]
        if self.sample:
            words.append("--sample")
        changes = {key: change for key, change in self.changes.items() if key != "recording" or info.recording}
        for assignment in assignments(changes):
            words += ["--set", assignment]
        return shlex.join(words)

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        return {
            "format": FORMAT,
            "results": [asdict(row) for row in self.rows],
            "summary": [asdict(summary) for summary in self.summary],
            **{key: getattr(self, key) for key in PLAIN_FIELDS},
            "scenarios": {name: asdict(info) for name, info in self.scenarios.items()},
            "settings": {
                name: {policy: settings._asdict() for policy, settings in self.rule_settings(name).items()}
                for name in self.scenarios
            },
        }

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), indent=2)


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
        "read": file.describe(),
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
