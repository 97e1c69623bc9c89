"""The results as tables: in a terminal, in a notebook, and in one self-contained page."""

import base64
import io
import math
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from attention_env.common.output import printable
from attention_env.evaluation.scoreboard import ScenarioInfo, Scoreboard, assignments
from attention_env.evaluation.statistics import RESAMPLES, Row, Summary

if TYPE_CHECKING:
    from rich.console import Console

_TEXT_WIDTH = 200  # characters, so that no table is folded
_EXTRAS = {
    "weighted_mse": "weighted",
    "looks": "looks",
    "missed": "missed",
    "false_tracks": "false",
    "switches": "switches",
}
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


def scenario_table(results: Scoreboard, scenario: str) -> Table:
    rows, info = results.ranking(scenario), results.scenarios[scenario]
    extras = {field: heading for field, heading in _EXTRAS.items() if any(row[field] is not None for row in rows)}
    headings = list(_MAIN)
    if info.objective != "MSE":
        headings[2], extras = "objective", {"mse": "MSE"} | extras
    if info.ranked_by_weight and info.look_cost is None:
        headings[2] = extras.pop("weighted_mse")
    headings += extras.values()
    cells = [
        [*lead, number(row.objective), _span(row.objective_low, row.objective_high), *_ratio(row)]
        + [number(row[field]) for field in extras]
        for lead, row in zip(_ranks_and_names(rows), rows, strict=True)
    ]
    settings = [results.run_of(row).settings for row in rows]
    if any(settings):
        headings.append("settings")
        for line, own in zip(cells, settings, strict=True):
            line.append(own.origin if own else "")
    name, baseline = results.baseline_name(scenario), results.baselines[scenario][1]
    ratio_note = f"Ratio to {name} ({number(baseline.sums.objective)}), the best baseline here."
    if info.objective != "MSE":
        ratio_note = f"Ranked by {info.objective}. {ratio_note}"
    if baseline.settings:
        ratio_note += " It ran tuned." if baseline.tuned else " It ran with defaults."
    notes = [ratio_note, *recording_notes(info)]
    return Table(printable(scenario), printable(info.description), headings, cells, notes)


def recording_notes(info: ScenarioInfo) -> list[str]:
    """What was read, what was fitted, and which part is used."""
    if not (facts := info.recording):
        return []
    return [
        *map(printable, facts.get("read", "Read as {layout}.".format(**facts)).splitlines()),
        "Played at scale {scale:.4g} px per unit, radius {radius:.3g} px, "
        "filter noise {filter_noise:.3g} px²/frame^4.".format(**facts),
        "Split '{split}': {share[0]:.0%} to {share[1]:.0%} of the recording, the file's frames {first:.10g} to "
        "{last:.10g}. Episodes are windows of {frames} frames, with {windows:,} possible starts; they overlap, so "
        "intervals hold for this recording alone.".format(**facts, frames=info.frames),
    ]


def summary_table(results: Scoreboard) -> Table | None:
    if len(results.filters) > 1 and results.summary:
        return _policies_by_filters(results)
    if len(results.baselines) < 2 or not results.summary:
        return None
    leads = _ranks_and_names(results.summary)
    cells = [[*lead, *_ratio(each)] for lead, each in zip(leads, results.summary, strict=True)]
    subtitle = "Geometric mean of the ratios to each scenario's best baseline"
    return Table("All scenarios", subtitle, [*_MAIN[:2], *_MAIN[4:]], cells, [])


def _policies_by_filters(results: Scoreboard) -> Table:
    """Policies are ranked by their best filter."""
    summaries = {(each.policy, each.filter): each for each in results.summary}
    bests: dict[str, Summary] = {}
    for each in results.summary:
        bests.setdefault(each.policy, each)
    cells = []
    for (rank, _), policy in zip(_ranks_and_names([*bests.values()]), bests, strict=True):
        cells.append([rank, printable(policy)])
        for name in results.filters:
            cells[-1] += _ratio(summaries[policy, name]) if (policy, name) in summaries else ["–", "–"]
    headings = [*_MAIN[:2], *(heading for name in results.filters for heading in (printable(name), _MAIN[3]))]
    ratios = "Geometric mean of the ratios" if len(results.baselines) > 1 else "Ratios"
    return Table("Policies by filters", f"{ratios} to the best baseline with the Kalman filter", headings, cells, [])


def all_tables(results: Scoreboard) -> list[Table]:
    tables = [scenario_table(results, scenario) for scenario in results.baselines if results.ranking(scenario)]
    return [*tables, summary] if (summary := summary_table(results)) else tables


def footnotes(results: Scoreboard) -> list[str]:
    first, last = results.seed, results.seed + results.episodes - 1
    episodes = f"{results.episodes:,} episodes (seeds {first} to {last}" if last > first else f"1 episode (seed {first}"
    notes = [f"MSE is in px², lower is better. {episodes}, split '{results.split}')."]
    if any(info.look_cost is not None for info in results.scenarios.values()):
        notes.append("Looks are per frame.")
    if results.tune:
        notes.append("Rules were tuned on other episodes, of the validation split.")
    if results.sample:
        notes.append("Policies sampled their actions.")
    if not all(info.labelled for info in results.scenarios.values()):
        notes.append("Missed targets and false tracks are per frame; identity switches per episode.")
    if results.references:
        notes.append("* Not a policy: floor measures all that is visible; greedy-truth sees the truth.")
    return notes


def show(results: Scoreboard, console: "Console") -> None:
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


def as_text(results: Scoreboard) -> str:
    """Safe to print: what standard output's encoding lacks is spelled out."""
    from rich.console import Console

    file = io.StringIO()
    show(results, Console(file=file, width=_TEXT_WIDTH, force_jupyter=False, color_system=None))
    text = "\n".join(line.rstrip() for line in file.getvalue().replace("─", "-").splitlines())
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    return text.encode(encoding, "backslashreplace").decode(encoding)


def report_page(results: Scoreboard, figures: dict[str, str]) -> str:
    embedded = {name: base64.b64encode(svg.encode()).decode() for name, svg in figures.items()}
    worst = [(row, results.play_command(row)) for row in results if not row.reference]
    return _render(
        "report.html",
        results,
        figures=embedded,
        worst=worst,
        summary=summary_table(results),
        resamples=RESAMPLES,
    )


def notebook_tables(results: Scoreboard) -> str:
    return _render("notebook.html", results)


def _render(template: str, results: Scoreboard, **values: Any) -> str:
    from jinja2 import Environment, PackageLoader, StrictUndefined

    loader = PackageLoader("attention_env.evaluation")
    pages = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    pages.filters.update(number=number, printable=printable, assignments=assignments, settings_lines=_settings_lines)
    shared = {"results": results, "tables": all_tables(results), "footnotes": footnotes(results)}
    return pages.get_template(template).render(**shared, **values)


def _settings_lines(keys: dict[str, Any]) -> str:
    """As `--set` takes them, one to a line. A list of tables, such as the targets, is numbered."""
    lines: dict[str, Any] = {}
    for key, value in keys.items():
        if isinstance(value, list) and all(isinstance(each, dict) for each in value):
            lines |= {f"{key}[{index}]": table for index, table in enumerate(value)}
        else:
            lines[key] = value
    return "\n".join(assignments(lines))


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


def _ranks_and_names(rows: Sequence[Row | Summary]) -> list[list[str]]:
    """Exact ties share a rank."""
    scores = [row.objective if isinstance(row, Row) else row.ratio for row in rows]
    return [
        ["*" if row.reference else str(scores.index(score) + 1), printable(row.entrant)]
        for row, score in zip(rows, scores, strict=True)
    ]


def _ratio(row: Row | Summary) -> list[str]:
    is_baseline = row.ratio_low == row.ratio_high == 1
    return [number(row.ratio), "" if is_baseline else _span(row.ratio_low, row.ratio_high)]


def _span(low: float | None, high: float | None) -> str:
    return "–" if low is None else f"{number(low)} – {number(high)}"
