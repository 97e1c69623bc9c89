"""Record the README's GIF: python scripts/examples/make_readme_gif.py [POLICY,FILTER ...]"""

import argparse
import sys
from pathlib import Path

import numpy as np
from PIL import Image

from attention_env import InputError, load_scenario
from attention_env.drawing import Canvas, draw, natural_size, theme
from attention_env.media import video_writer
from attention_env.playback.episode import Playback, Playthrough

LARGEST = 1_500_000  # bytes
WIDTH, FPS = 840, 10


def few_colours():
    """The theme's colours and a few blends for smooth edges: a GIF of these is far smaller."""
    field = np.array(theme.FIELD)
    blends = {theme.INK: (0.15, 0.35, 0.55, 0.75), theme.GAZE: (0.1, 0.3, 0.55)}
    blends |= dict.fromkeys(theme.TARGETS.values(), (0.5,))
    colours = [field + share * (colour - field) for colour, shares in blends.items() for share in (*shares, 1)]
    palette = Image.new("P", (1, 1))
    palette.putpalette(np.uint8([theme.PAGE, theme.FIELD, theme.SCENERY, theme.MUTED, *colours]).tobytes())
    return palette


def record(options):
    scenario = load_scenario(options.scenario, frames=options.frames)
    panes = [pane.partition(",")[::2] for pane in options.panes]
    runs = [
        Playthrough(f"{policy}, {kind} filter", scenario.with_filter(kind), policy, "test") for policy, kind in panes
    ]
    show = Playback(runs, options.seed, frozenset({"truth", "trails"}), scenario.description)
    width, height = natural_size(show.page(0))
    canvas, palette = Canvas((WIDTH, round(WIDTH * height / width))), few_colours()
    with video_writer(options.out, FPS, overwrite=True) as write:
        for frame in range(show.frames):
            draw(canvas, show.page(frame))
            plain = Image.fromarray(canvas.picture()).quantize(palette=palette, dither=Image.Dither.NONE)
            write(np.asarray(plain.convert("RGB")))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("panes", nargs="*", default=["learned,mixture", "alternating,kalman"])
    parser.add_argument("--scenario", default="saccades")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--frames", type=int, default=75)
    parser.add_argument("--out", type=Path, default=Path(__file__).parents[2] / "docs" / "demo.gif")
    options = parser.parse_args()
    try:
        record(options)
    except InputError as error:
        sys.exit(str(error))
    size = options.out.stat().st_size
    print(f"Wrote {options.out} ({size / 1e6:.2f} MB)")
    if size > LARGEST:
        sys.exit(f"That is over {LARGEST / 1e6} MB. Ask for fewer --frames.")


if __name__ == "__main__":
    main()
