"""A Gymnasium environment for deciding where to look when tracking many targets.

Importing the package registers its environments. The names in `__init__.pyi` are imported on first use.
"""

import gymnasium as gym
import lazy_loader

from attention_env.common import bundled

__version__ = "0.2.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def _register(name: str, **arguments: str) -> None:
    gym.register(
        f"attention_env/{name}-v0",
        entry_point="attention_env.envs:AttentionEnv",
        vector_entry_point="attention_env.envs:AttentionVectorEnv",
        kwargs=arguments,
        # The environment checks its own calls, and unwrapped it steps faster and shows `action_masks`.
        order_enforce=False,
        disable_env_checker=True,
    )


_register("Attention")
for _scenario in bundled.names(bundled.SCENARIOS):
    _register(_scenario.title().replace("-", ""), scenario=_scenario)
