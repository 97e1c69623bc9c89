"""A folder of results: JSON, CSV, every episode's sums, the report and its figures."""

import csv
import io
import json
from contextlib import ExitStack
from dataclasses import astuple, fields
from pathlib import Path
from typing import Any

from attention_env.common.errors import InputError
from attention_env.common.output import refuse_existing, replacing
from attention_env.evaluation.archives import FORMAT, read_archive, write_archive
from attention_env.evaluation.cells import Run
from attention_env.evaluation.results import FACTS, Results
from attention_env.evaluation.rows import Row
from attention_env.evaluation.setting import Setting

JSON, CSV, SUMS, REPORT, FIGURES = "results.json", "results.csv", "episodes.npz", "report.html", "figures"


def lacks_failed_cells(folder: Path, cells: set[tuple[str, str]], *settings: Any) -> bool:
    """Whether the folder's results may be completed: by the same episodes, seed, split and changes."""
    if not (folder / SUMS).is_file():
        return False
    old = load_results(folder)
    return (
        bool(old.failures) and (old.episodes, old.seed, old.split, old.changes) == settings and cells >= set(old.runs)
    )


def refuse_outputs(folder: Path, *, overwrite: bool) -> None:
    files = [folder / name for name in (JSON, CSV, SUMS, REPORT)]
    refuse_existing(*files, *(folder / FIGURES).glob("*.svg"), overwrite=overwrite)


def save_results(results: Results, folder: Path) -> None:
    """No file takes its place until all are written, so a full disk cannot mix two runs' results."""
    from attention_env.evaluation.figures import FIGURES as KINDS
    from attention_env.evaluation.report import draw_figures, report_page

    figures = draw_figures(results)
    texts = {f"{FIGURES}/{name}.svg": svg for name, svg in figures.items()}
    texts |= {REPORT: report_page(results, figures), JSON: results.to_json() + "\n", CSV: _csv(results)}
    with ExitStack() as stack:
        for name, text in texts.items():
            stack.enter_context(replacing(folder / name)).write_bytes(text.encode(errors="backslashreplace"))
        write_archive(folder / SUMS, "comparison", _arrays(results))
    for name in KINDS.keys() - figures.keys():
        (folder / FIGURES / f"{name}.svg").unlink(missing_ok=True)  # of the results that these replace


def load_results(path: Path) -> Results:
    arrays = read_archive((path.parent if path.is_file() else path) / SUMS, "comparison")
    try:
        facts = json.loads(str(arrays["facts"]))
        runs = {(where, who): Run.from_arrays(arrays, f"run{n}.") for n, (where, who) in enumerate(facts["runs"])}
        best = {where: (who, Run.from_arrays(arrays, f"best{n}.")) for n, (where, who) in enumerate(facts["best"])}
        scenarios = {name: Setting(**setting) for name, setting in facts["scenarios"].items()}
        return Results(**{key: facts[key] for key in FACTS}, scenarios=scenarios, runs=runs, baselines=best)
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path}: the saved results are damaged ({error!r}). Run the comparison again.") from None


def _arrays(results: Results) -> dict[str, Any]:
    """The archive stands alone, so it can never be read against another run's JSON."""
    best = [(scenario, name) for scenario, (name, _) in results.baselines.items()]
    arrays: dict[str, Any] = {"facts": json.dumps(results.to_dict() | {"runs": list(results.runs), "best": best})}
    for number, run in enumerate(results.runs.values()):
        arrays |= run.arrays(f"run{number}.")
    for number, (_, run) in enumerate(results.baselines.values()):
        arrays |= Run(run.sums, None).arrays(f"best{number}.")
    return arrays


def _csv(results: Results) -> str:
    provenance = {"format": FORMAT} | {f"{name.replace('-', '_')}_version": v for name, v in results.versions.items()}
    writer = csv.writer(text := io.StringIO())
    writer.writerow([*(field.name for field in fields(Row)), *provenance])
    writer.writerows([*map(_inert, astuple(row)), *provenance.values()] for row in results.rows)
    return text.getvalue()


def _inert(cell: Any) -> Any:
    """A spreadsheet would run text that starts like a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell
