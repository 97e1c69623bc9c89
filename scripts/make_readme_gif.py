"""Record the README's GIF: python scripts/make_readme_gif.py [POLICY ...]"""

import argparse
import sys
from pathlib import Path

import attention_env

LARGEST = 1_500_000  # bytes


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("policies", nargs="*", default=["learned", "max-uncertainty"])
    parser.add_argument("--scenario", default="saccades")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--frames", type=int, default=100)
    parser.add_argument("--out", type=Path, default=Path(__file__).parents[1] / "docs" / "demo.gif")
    options = vars(parser.parse_args())
    out = options.pop("out")
    try:
        attention_env.play(**options, record=out, overwrite=True, fps=10, size=(860, 516), hide=["panel"])
    except attention_env.InputError as error:
        sys.exit(str(error))
    size = out.stat().st_size
    print(f"Wrote {out} ({size / 1e6:.2f} MB)")
    if size > LARGEST:
        sys.exit(f"That is over {LARGEST / 1e6} MB. Ask for fewer --frames.")


if __name__ == "__main__":
    main()
