"""Move a stopped run's weights part of the way back to those that it started from.

    python scripts/rewind_run.py RUN SHARE [--export POLICY.onnx]

A network that learns new worlds forgets some of the old ones, and weights between the two often do well on both
(Wortsman et al. 2022). docs/model-card.md uses it.
"""

from pathlib import Path

import torch
from cyclopts import run

from attention_env import training
from attention_env.common.output import claiming, replacing
from attention_env.training.exporting import read_network
from attention_env.training.recipe import ResolvedRecipe, read_recipe
from attention_env.training.trainer import CHECKPOINT_FILE, RECIPE_FILE


def main(folder: Path, share: float, /, *, export: Path | None = None) -> None:
    """Change the run's checkpoint, so that `train --resume` goes on from there.

    Parameters
    ----------
    share
        From 0, which changes nothing, to 1, which undoes the run.
    export
        Write the weights to this policy file instead.
    """
    if not 0 <= share <= 1:
        raise SystemExit("Give a share from 0 to 1.")
    if not (start := ResolvedRecipe.of(read_recipe(folder / RECIPE_FILE)).start_model):
        raise SystemExit(f"The run in {folder} did not start from a trained policy.")
    with claiming(folder):
        saved, network = torch.load(folder / CHECKPOINT_FILE, "cpu", weights_only=True), read_network(start).upgraded()
        for name, weights in network.state_dict().items():
            saved["network"][name].lerp_(weights, share)
        if export:
            network.load_state_dict(saved["network"])
            training.export(network, export)
        else:
            with replacing(folder / CHECKPOINT_FILE) as partial:
                torch.save(saved, partial)


if __name__ == "__main__":
    run(main)
