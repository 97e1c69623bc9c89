"""A run's folder."""

from pathlib import Path

import tomli_w

from attention_env.errors import InputError
from attention_env.output import replacing
from attention_env.policies.trained import POLICY_FILE
from attention_env.training.recipe import Recipe

RECIPE_FILE, CHECKPOINT_FILE, LOGS = "recipe.toml", "checkpoint.pt", "events.out.tfevents.*"


def run_files(folder: Path) -> list[Path]:
    """Those that training writes. Anything else in the folder is left alone."""
    return [path for pattern in (RECIPE_FILE, CHECKPOINT_FILE, POLICY_FILE, LOGS) for path in folder.glob(pattern)]


def refuse_taken(folder: Path) -> None:
    if run_files(folder):
        raise InputError(f"{folder} already holds a run. Choose another folder, or give --resume or --overwrite.")


def write_recipe(folder: Path, recipe: Recipe) -> None:
    write(folder / RECIPE_FILE, tomli_w.dumps(recipe.model_dump(exclude_none=True)).encode())


def write(path: Path, content: bytes) -> None:
    with replacing(path) as partial:
        partial.write_bytes(content)
