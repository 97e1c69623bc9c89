"""What `compare` returns."""

import io
import json
import os
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from attention_env.common.errors import InputError
from attention_env.common.output import expanded
from attention_env.evaluation import tables
from attention_env.evaluation.archives import FORMAT
from attention_env.evaluation.cells import Run
from attention_env.evaluation.episodes import Floats
from attention_env.evaluation.rows import Row, Summary, measures, ratio_draws, summarise
from attention_env.evaluation.setting import Setting, play_command

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class Results:
    """Iterates over its rows. `results["occluders", "alternating"].mse` picks one."""

    episodes: int
    seed: int
    split: str
    changes: dict[str, Any]
    versions: dict[str, str]
    scenarios: dict[str, Setting]
    policies: dict[str, str | None]  # each name with what was typed for it; None for an object
    references: list[str]  # the names among them that are no policies
    runs: dict[tuple[str, str], Run]  # by scenario and policy
    baselines: dict[str, tuple[str, Run]]  # the best of the three in each scenario
    failures: list[dict[str, str]]  # each with "scenario", "policy" and "error"

    @cached_property
    def _scored(self) -> list[tuple[Row, Floats]]:
        """Each row with its resampled ratio."""
        scored = []
        for scenario, (baseline, best) in self.baselines.items():
            runs = {policy: run.sums for (where, policy), run in self.runs.items() if where == scenario}
            draws = zip(runs, *ratio_draws(list(runs.values()), best.sums), strict=True)
            for policy, mse, ratio in sorted(draws, key=lambda each: (each[0] in self.references, runs[each[0]].mse)):
                numbers = measures(runs[policy], best.sums, self.scenarios[scenario], mse, ratio, self.seed)
                labels: dict[str, Any] = {"split": self.split, "reference": policy in self.references}
                scored.append((Row(scenario, policy, baseline=baseline, **labels, **numbers), ratio))
        return scored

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
        for policy in self.policies:
            own = [(row, draws) for row, draws in rated if row.policy == policy]
            if own and len(own) == len(scenarios):
                summaries.append(summarise([row for row, _ in own], [draws for _, draws in own]))
        return sorted(summaries, key=lambda summary: (summary.reference, summary.ratio))

    def __iter__(self) -> Iterator[Row]:
        return iter(self.rows)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, key: tuple[str, str]) -> Row:
        return {(row.scenario, row.policy): row for row in self.rows}[key]

    def play_command(self, row: Row) -> str | None:
        """The command that shows the row's worst episode; None for what was not given by name or file."""
        setting, policy = self.scenarios[row.scenario], self.policies[row.policy]
        if setting.source is None or policy is None:
            return None
        changes = {key: change for key, change in self.changes.items() if key != "recording" or setting.recording}
        return play_command(setting.source, policy, row.worst_seed, self.split, changes)

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        return {
            "format": FORMAT,
            "results": [asdict(row) for row in self.rows],
            "summary": [asdict(summary) for summary in self.summary],
            **{key: getattr(self, key) for key in FACTS},
            "scenarios": {name: asdict(setting) for name, setting in self.scenarios.items()},
        }

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), indent=2)

    def to_dataframe(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame([asdict(row) for row in self.rows], columns=list(Row.__annotations__))

    def figure(self, name: str = "ranking") -> "Figure":
        """One of: ranking, ratios, improvement, over-time, spread, consistency, occlusion, attention."""
        from attention_env.evaluation.figures import draw

        if (figure := draw(self, name)) is None:
            raise InputError(f"These results hold nothing for '{name}': no target was hidden, or no traces were kept.")
        return figure

    def save(self, folder: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write what `compare --out` does."""
        from attention_env.evaluation.storage import refuse_outputs, save_results

        refuse_outputs(expanded(folder), overwrite=overwrite)
        save_results(self, expanded(folder))

    @staticmethod
    def load(folder: str | os.PathLike[str]) -> "Results":
        from attention_env.evaluation.storage import load_results

        return load_results(expanded(folder))

    def __repr__(self) -> str:
        from rich.console import Console

        tables.show(self, Console(file=(text := io.StringIO()), width=200, force_jupyter=False, color_system=None))
        return "\n".join(line.rstrip() for line in text.getvalue().splitlines())

    def _repr_html_(self) -> str:
        from attention_env.evaluation.report import notebook_tables

        return notebook_tables(self)


FACTS = ("failures", "episodes", "seed", "split", "changes", "policies", "references", "versions")
