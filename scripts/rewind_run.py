"""Move a stopped run's weights halfway back to those that it started from. `train --resume` then goes on from there.

    python scripts/rewind_run.py RUN

A short run at a high learning rate adds as much noise to a trained network as it teaches it, and this halves both.
docs/model-card.md uses it.
"""

from pathlib import Path

import torch
from cyclopts import run

from attention_env.common.output import claiming, replacing
from attention_env.training.exporting import read_network
from attention_env.training.recipe import ResolvedRecipe, read_recipe
from attention_env.training.trainer import CHECKPOINT_FILE, RECIPE_FILE


def main(folder: Path, /) -> None:
    start = ResolvedRecipe.of(read_recipe(folder / RECIPE_FILE)).start_model
    if not start:
        raise SystemExit(f"The run in {folder} did not start from a trained policy.")
    with claiming(folder):
        saved = torch.load(folder / CHECKPOINT_FILE, weights_only=True)
        for name, weights in read_network(start).upgraded().state_dict().items():
            saved["network"][name].lerp_(weights, 0.5)
        with replacing(folder / CHECKPOINT_FILE) as partial:
            torch.save(saved, partial)


if __name__ == "__main__":
    run(main)
