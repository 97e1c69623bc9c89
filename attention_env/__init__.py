"""A Gymnasium environment for deciding where to look when tracking many targets.

Importing the package registers its environments. Everything else is imported when it is first used.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from attention_env.registration import register_environments

if TYPE_CHECKING:
    from attention_env import vision as vision
    from attention_env.envs.film import film as film
    from attention_env.errors import InputError as InputError
    from attention_env.evaluation import Results as Results
    from attention_env.evaluation import Rollout as Rollout
    from attention_env.evaluation import Wrapped as Wrapped
    from attention_env.evaluation import compare as compare
    from attention_env.evaluation import rollout as rollout
    from attention_env.evaluation import score_episodes as score_episodes
    from attention_env.live import Tracker as Tracker
    from attention_env.observer.layout import COLUMNS as COLUMNS
    from attention_env.observer.layout import decode as decode
    from attention_env.playback import play as play
    from attention_env.policies import load_policy as load_policy
    from attention_env.scenario import Scenario as Scenario
    from attention_env.scenario import Spec as Spec
    from attention_env.scenario import load_scenario as load_scenario
    from attention_env.scenario import save_scenario as save_scenario

__version__ = "0.1.0"

_HOMES = {
    "COLUMNS": "observer.layout",
    "InputError": "errors",
    "Results": "evaluation",
    "Rollout": "evaluation",
    "Scenario": "scenario",
    "Spec": "scenario",
    "Wrapped": "evaluation",
    "compare": "evaluation",
    "Tracker": "live",
    "decode": "observer.layout",
    "film": "envs.film",
    "load_policy": "policies",
    "load_scenario": "scenario",
    "play": "playback",
    "rollout": "evaluation",
    "save_scenario": "scenario",
    "score_episodes": "evaluation",
}
_PACKAGES = ("scenario", "training", "vision")


def __getattr__(name: str) -> Any:
    if name in _PACKAGES:
        return import_module(f"{__name__}.{name}")
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted([*_HOMES, *_PACKAGES, "__version__"])


register_environments()
