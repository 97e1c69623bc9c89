"""What the papers' scripts share: their options, their tables and the look of their figures."""

import argparse
import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import cv2
import matplotlib
import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from PIL import Image

from attention_env import InputError
from attention_env.common.output import refuse_existing, replacing
from attention_env.evaluation.panels import GREY, STYLE

BLUE, ORANGE, GREEN, RED, PINK = "#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7"  # Okabe and Ito
_STYLE = STYLE | {"axes.titlesize": 8.5, "xtick.color": GREY, "ytick.color": GREY, "lines.linewidth": 1.1}
_DPI = 140


def options(description: str | None, episodes: int) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("--out", type=Path, metavar="DIR", help="where to save the figures")
    parser.add_argument("--overwrite", action="store_true", help="replace figures that are there")
    parser.add_argument("--episodes", type=_count, default=episodes, help="how many seeds, counted from 0")
    parser.add_argument("--split", choices=("train", "validation", "test"), default="test", help="of the worlds")
    return parser


def present(experiment: Callable[[Any], Iterable[Figure]], parser: argparse.ArgumentParser, *names: str) -> None:
    """Run an experiment, which prints its tables and gives one figure for each of `names`."""
    arguments = parser.parse_args()
    paths = [arguments.out / f"{name}.png" for name in names] if arguments.out else []
    cv2.setNumThreads(1)
    try:
        refuse_existing(*paths, overwrite=arguments.overwrite)
        with matplotlib.rc_context(_STYLE):
            for figure, path in zip(experiment(arguments), paths, strict=False):
                _save(figure, path)
    except (InputError, OSError) as error:
        sys.exit(str(error))


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """As Markdown."""
    cells = [header, *([str(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    print(title, "", *(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in cells), "", sep="\n", flush=True)


def sheet(rows: int, columns: int, size: tuple[float, float], **sharing: Any) -> tuple[Figure, Any]:
    """A figure of `size` inches and its (rows, columns) axes."""
    figure = Figure(size, dpi=_DPI, layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False, **sharing)


def add_legend(figure: Figure, looks: dict[str, dict[str, Any]]) -> None:
    lines = [Line2D([], [], **look) for look in looks.values()]
    figure.legend(lines, list(looks), loc="outside upper center", ncols=len(looks), columnspacing=1.4)


def _count(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError("give a whole number from 1 up")
    return int(text)


def _save(figure: Figure, path: Path) -> None:
    """With a palette, which makes the file a third of the size."""
    (canvas := FigureCanvasAgg(figure)).draw()
    picture = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
    with replacing(path) as partial:
        picture.quantize(256, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE).save(partial, optimize=True)
