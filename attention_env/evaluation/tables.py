"""The results as tables of text, for the terminal and the report alike."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from attention_env.common.output import printable
from attention_env.evaluation.rows import Row, Summary

if TYPE_CHECKING:
    from rich.console import Console

    from attention_env.evaluation.results import Results

_EXTRAS = {"weighted_mse": "weighted", "missed": "missed", "false_tracks": "false", "switches": "switches"}
_MAIN = ["#", "policy", "MSE", "95% interval", "ratio", "95% interval"]


class Table(NamedTuple):
    """The first two columns are the rank, which a reference lacks, and the name."""

    title: str
    subtitle: str
    headings: list[str]
    rows: list[list[str]]
    notes: list[str]


def number(value: float | None) -> str:
    """At least three significant figures, and no exponent in the usual range."""
    if value is None:
        return "–"
    if value == 0 or not 1e-3 <= value < 1e7:
        return f"{value:.3g}"
    return f"{value:,.{max(2 - math.floor(math.log10(value) + 2e-4), 0)}f}"


def scenario_table(results: "Results", scenario: str) -> Table:
    rows, setting = results.ranking(scenario), results.scenarios[scenario]
    extras = [field for field in _EXTRAS if any(row[field] is not None for row in rows)]
    cells = [
        [*lead, number(row.mse), _span(row.ci_low, row.ci_high), *_ratio(row), *(number(row[f]) for f in extras)]
        for lead, row in zip(_leads(rows), rows, strict=True)
    ]
    baseline, best = results.baselines[scenario]
    notes = [f"Ratio to {baseline} ({number(best.sums.mse)}), the best baseline here.", *setting.notes()]
    headings = [*_MAIN, *map(_EXTRAS.__getitem__, extras)]
    return Table(printable(scenario), printable(setting.description), headings, cells, notes)


def summary_table(results: "Results") -> Table | None:
    if len(results.baselines) < 2 or not results.summary:
        return None
    cells = [[*lead, *_ratio(each)] for lead, each in zip(_leads(results.summary), results.summary, strict=True)]
    subtitle = "Geometric mean of the ratios to each scenario's best baseline"
    return Table("All scenarios", subtitle, [*_MAIN[:2], *_MAIN[4:]], cells, [])


def all_tables(results: "Results") -> list[Table]:
    tables = [scenario_table(results, scenario) for scenario in results.baselines if results.ranking(scenario)]
    return [*tables, summary] if (summary := summary_table(results)) else tables


def footnotes(results: "Results") -> list[str]:
    first, last = results.seed, results.seed + results.episodes - 1
    episodes = f"{results.episodes:,} episodes (seeds {first} to {last}" if last > first else f"1 episode (seed {first}"
    notes = [f"MSE is in px², lower is better. {episodes}, split '{results.split}')."]
    if not all(setting.labelled for setting in results.scenarios.values()):
        notes.append("Missed targets and false tracks are per frame; identity switches per episode.")
    if results.references:
        notes.append("* Not a policy: floor measures all that is visible; greedy-truth sees the truth.")
    return notes


def show(results: "Results", console: "Console") -> None:
    from rich.text import Text

    for table in all_tables(results):
        console.print(Text.assemble((table.title, "bold cyan"), "  ", (table.subtitle, "dim")))
        widths = [max(map(len, column)) + 2 for column in zip(table.headings, *table.rows, strict=True)]
        columns, main = list(range(len(widths))), len(_MAIN)
        fits = sum(widths) <= console.width or len(columns) <= main
        for part in [columns] if fits else [columns[:main], columns[:2] + columns[main:]]:
            _print_columns(table, part, console)
        console.print(Text("\n".join([*table.notes, ""]), "dim"))
    if results.rows:
        console.print(Text("\n".join(footnotes(results)), "dim"))


def _print_columns(table: Table, columns: list[int], console: "Console") -> None:
    from rich import box
    from rich.table import Table as Grid
    from rich.text import Text

    grid = Grid(box=box.SIMPLE_HEAD, show_edge=False, padding=(0, 1, 0, 0), pad_edge=False)
    for column in columns:
        is_name = column == 1
        grid.add_column(
            table.headings[column], justify="left" if is_name else "right", overflow="fold", no_wrap=not is_name
        )
    for row in table.rows:
        grid.add_row(*(Text(row[column]) for column in columns), style={"1": "bold", "*": "italic"}.get(row[0]))
    console.print(grid)


def _leads(rows: Sequence[Row | Summary]) -> list[list[str]]:
    """Exact ties share a rank."""
    scores = [row.mse if isinstance(row, Row) else row.ratio for row in rows]
    return [
        ["*" if row.reference else str(scores.index(score) + 1), printable(row.policy)]
        for row, score in zip(rows, scores, strict=True)
    ]


def _ratio(row: Row | Summary) -> list[str]:
    is_baseline = row.ratio_low == row.ratio_high == 1
    return [number(row.ratio), "" if is_baseline else _span(row.ratio_low, row.ratio_high)]


def _span(low: float | None, high: float | None) -> str:
    return "–" if low is None else f"{number(low)} – {number(high)}"
