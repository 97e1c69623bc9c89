"""What `compare` returns, and the folder that holds it: JSON, CSV, every episode's sums, the report and its figures."""

import csv
import io
import json
import os
from contextlib import ExitStack
from dataclasses import asdict, astuple, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from attention_env.common.archives import FORMAT, read_archive, write_archive
from attention_env.common.errors import InputError
from attention_env.common.output import claiming, expanded, refuse_existing, replacing
from attention_env.evaluation import report
from attention_env.evaluation.scoreboard import PLAIN_FIELDS, TUNED, ScenarioInfo, Scoreboard, TrialResult
from attention_env.evaluation.statistics import Row

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

JSON, CSV, SUMS, REPORT, FIGURES = "results.json", "results.csv", "episodes.npz", "report.html", "figures"
_TUNED_HEADING = "# The `tuned` tables are written by `attention-env compare --tune`.\n"
_OPTIONAL_FACTS = {"sample": False, "specs": {}, "tune": False, "filters": {}, "policy_files": {}}


class Results(Scoreboard):
    """Iterates over its rows. `results["occluders", "alternating"].mse` picks one, and printing shows the tables."""

    def to_dataframe(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame([asdict(row) for row in self.rows], columns=list(Row.__annotations__))

    def figure(self, name: str = "ranking") -> "Figure":
        """One of: ranking, ratios, improvement, looks, over-time, spread, consistency, occlusion, attention."""
        from attention_env.evaluation.figures import draw

        if (figure := draw(self, name)) is None:
            raise InputError(
                f"These results hold nothing for '{name}': it needs hidden targets, priced looks or traces."
            )
        return figure

    def save(self, folder: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write what `compare --out` does."""
        path = expanded(folder)
        with claiming(path):
            refuse_outputs(path, tune=self.tune, overwrite=overwrite)
            write_results(replace(self, folder=path), path)

    @classmethod
    def load(cls, folder: str | os.PathLike[str]) -> Self:
        path = expanded(folder)
        path = path.parent if path.is_file() else path
        arrays = read_archive(path / SUMS, "comparison")
        try:
            facts = _OPTIONAL_FACTS | json.loads(str(arrays["facts"]))
            return cls(
                **{key: facts[key] for key in PLAIN_FIELDS},
                folder=path,
                scenarios={name: ScenarioInfo(**info) for name, info in facts["scenarios"].items()},
                runs={
                    (scenario, policy): TrialResult.from_arrays(arrays, f"run{number}.")
                    for number, (scenario, policy) in enumerate(facts["runs"])
                },
                baselines={
                    scenario: (policy, TrialResult.from_arrays(arrays, f"best{number}."))
                    for number, (scenario, policy) in enumerate(facts["best"])
                },
            )
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"{path}: the saved results are damaged ({error!r}). Run the comparison again.") from None

    def __repr__(self) -> str:
        return report.as_text(self)

    def _repr_html_(self) -> str:
        return report.notebook_tables(self)


def is_unfinished(folder: Path, trials: set[tuple[str, str]], conditions: dict[str, Any]) -> bool:
    """Whether the folder holds results with failures, which these trials complete under the same conditions."""
    if not (folder / SUMS).is_file():
        return False
    old = Results.load(folder)
    same_conditions = all(getattr(old, name) == value for name, value in conditions.items())
    return bool(old.failures) and same_conditions and trials >= set(old.runs)


def refuse_outputs(folder: Path, *, tune: bool, overwrite: bool) -> None:
    files = [folder / name for name in (JSON, CSV, SUMS, REPORT)]
    if tune:
        files += (folder / TUNED).glob("*.toml")
    refuse_existing(*files, *(folder / FIGURES).glob("*.svg"), overwrite=overwrite)


def write_results(results: Scoreboard, folder: Path) -> None:
    """No file takes its place until all are written, so a full disk cannot mix two runs' results."""
    import tomli_w

    from attention_env.evaluation import figures  # Matplotlib is slow to import

    drawn = figures.draw_all(results)
    texts = {f"{FIGURES}/{name}.svg": svg for name, svg in drawn.items()}
    texts |= {REPORT: report.report_page(results, drawn), JSON: results.to_json() + "\n", CSV: _csv(results)}
    for name, keys in results.policy_files.items():
        texts[f"{TUNED}/{Path(name).name}"] = _TUNED_HEADING + tomli_w.dumps(keys)
    with ExitStack() as stack:
        for name, text in texts.items():
            stack.enter_context(replacing(folder / name)).write_bytes(text.encode(errors="backslashreplace"))
        write_archive(folder / SUMS, "comparison", _arrays(results))
    for name in figures.FIGURES.keys() - drawn.keys():
        (folder / FIGURES / f"{name}.svg").unlink(missing_ok=True)  # of the results that these replace


def _arrays(results: Scoreboard) -> dict[str, Any]:
    """The archive stands alone, so it can never be read against another run's JSON."""
    best = [(scenario, name) for scenario, (name, _) in results.baselines.items()]
    arrays: dict[str, Any] = {"facts": json.dumps(results.to_dict() | {"runs": list(results.runs), "best": best})}
    for number, run in enumerate(results.runs.values()):
        arrays |= run.arrays(f"run{number}.")
    for number, (_, run) in enumerate(results.baselines.values()):
        arrays |= run._replace(trace=None).arrays(f"best{number}.")
    return arrays


def _csv(results: Scoreboard) -> str:
    provenance = {"format": FORMAT} | {f"{name.replace('-', '_')}_version": v for name, v in results.versions.items()}
    writer = csv.writer(text := io.StringIO())
    writer.writerow([*(field.name for field in fields(Row)), *provenance])
    writer.writerows([*map(_not_a_formula, astuple(row)), *provenance.values()] for row in results.rows)
    return text.getvalue()


def _not_a_formula(cell: Any) -> Any:
    """A spreadsheet would run text that starts like a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell
