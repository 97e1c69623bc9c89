"""Learning where to look: the Stable-Baselines3 adapter, the set network, `train` and the export to ONNX.

Each name is imported when it is first used, because torch and Stable-Baselines3 take seconds to load.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from attention_env.errors import needing_extra

if TYPE_CHECKING:
    from attention_env.training.exporting import export as export
    from attention_env.training.hiding import HideColumns as HideColumns
    from attention_env.training.launch import train as train
    from attention_env.training.launch import train_seeds as train_seeds
    from attention_env.training.network import SetNetwork as SetNetwork
    from attention_env.training.recipe import Recipe as Recipe
    from attention_env.training.set_policy import SetPolicy as SetPolicy
    from attention_env.training.vec_env import AttentionVecEnv as AttentionVecEnv

_HOMES = {
    "AttentionVecEnv": "vec_env",
    "HideColumns": "hiding",
    "Recipe": "recipe",
    "SetNetwork": "network",
    "SetPolicy": "set_policy",
    "export": "exporting",
    "train": "launch",
    "train_seeds": "launch",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    with needing_extra("train"):
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted(_HOMES)
