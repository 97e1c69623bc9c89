"""The Gymnasium ids: `attention_env/Attention-v0`, and one for each bundled scenario."""

import gymnasium as gym

from attention_env import bundled


def register_environments() -> None:
    ids = {name.title().replace("-", ""): {"scenario": name} for name in bundled.names(bundled.SCENARIOS)}
    ids["Attention"] = {}
    for name, arguments in ids.items():
        gym.register(
            f"attention_env/{name}-v0",
            entry_point="attention_env.envs:AttentionEnv",
            vector_entry_point="attention_env.envs:AttentionVectorEnv",
            kwargs=arguments,
            # The environment checks its own calls, and unwrapped it steps faster and shows `action_masks`.
            order_enforce=False,
            disable_env_checker=True,
        )
