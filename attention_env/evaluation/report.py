"""One self-contained page, and the tables that a notebook shows."""

import base64
import io
import warnings
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from attention_env.common.output import printable
from attention_env.evaluation import tables
from attention_env.evaluation.results import Results
from attention_env.evaluation.setting import assignments
from attention_env.evaluation.statistics import RESAMPLES


def draw_figures(results: Results) -> dict[str, str]:
    """The SVG of each figure that has something to show."""
    import matplotlib

    from attention_env.evaluation.figures import FIGURES, draw
    from attention_env.evaluation.panels import STYLE

    drawn = {}
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # text stays text, so the reader's own fonts draw it
        for name in FIGURES:
            if figure := draw(results, name):
                figure.savefig(svg := io.StringIO(), format="svg", metadata={"Date": None})
                drawn[name] = svg.getvalue()
    return drawn


def report_page(results: Results, figures: dict[str, str]) -> str:
    embedded = {name: base64.b64encode(svg.encode()).decode() for name, svg in figures.items()}
    worst = [(row, results.play_command(row)) for row in results if not row.reference]
    return _render(
        "report.html",
        results,
        figures=embedded,
        worst=worst,
        summary=tables.summary_table(results),
        resamples=RESAMPLES,
        changes=assignments(results.changes),
    )


def notebook_tables(results: Results) -> str:
    return _render("notebook.html", results)


def _render(template: str, results: Results, **values: Any) -> str:
    loader = PackageLoader("attention_env.evaluation")
    pages = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    pages.filters.update(number=tables.number, printable=printable)
    shared = {"results": results, "tables": tables.all_tables(results), "footnotes": tables.footnotes(results)}
    return pages.get_template(template).render(**shared, **values)
