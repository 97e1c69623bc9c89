"""A wrapper that hides columns of the observation, for ablations."""

from collections.abc import Mapping, Sequence
from typing import Any

import gymnasium as gym

from attention_env.policies.hiding import hidden, kept_columns


class HideColumns(gym.ObservationWrapper[Any, Any, Any]):
    """Makes the named columns read as 0."""

    def __init__(self, env: gym.Env[Any, Any], hide: Sequence[str]) -> None:
        super().__init__(env)
        self._kept = kept_columns(hide)

    def observation(self, observation: Mapping[str, Any]) -> dict[str, Any]:
        return hidden(observation, self._kept)
