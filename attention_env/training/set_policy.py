"""The set network as a policy for Stable-Baselines3's PPO and A2C."""

import math
from collections.abc import Sequence
from typing import Any

from gymnasium import spaces
from stable_baselines3.common.distributions import CategoricalDistribution
from stable_baselines3.common.policies import MultiInputActorCriticPolicy
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor, nn

from attention_env.errors import InputError
from attention_env.training.network import SetNetwork, masked_mean, spread


class SetPolicy(MultiInputActorCriticPolicy):
    """`PPO(SetPolicy, AttentionVecEnv("occluders"))`, for the actions "target" and "both". It masks empty slots.

    `policy_kwargs` takes those of `SetNetwork`, and `grid` as (columns, rows) if that is not square.
    `export(model.policy.network, path)` writes the result as ONNX.
    """

    def __init__(
        self,
        observation_space: spaces.Dict[Any],
        action_space: spaces.Space[Any],
        lr_schedule: Schedule,
        *,
        width: int = 64,
        shortlist: int = 4,
        hide: Sequence[str] = (),
        grid: tuple[int, int] | None = None,
        **options: Any,
    ) -> None:
        if not isinstance(observation_space, spaces.Dict):
            raise InputError("SetPolicy needs the environment's own observation, not a flattened one.")
        slots, cells = ((observation_space[key].shape or ())[0] for key in ("mask", "cells"))
        if not isinstance(action_space, spaces.Discrete) or action_space.n not in (slots, slots + cells):
            raise InputError("SetPolicy scores tracks and cells: give the environment action='target' or 'both'.")
        grid = grid or (math.isqrt(cells), math.isqrt(cells))
        if math.prod(grid) != cells:
            raise InputError(
                f"The scene has {cells} cells. Give its grid as policy_kwargs={{'grid': (columns, rows)}}."
            )
        self._grid, self._choices, self._searches = grid, int(action_space.n), bool(action_space.n > slots)
        self._network_settings = width, shortlist, hide
        super().__init__(observation_space, action_space, lr_schedule, **options)

    def _build(self, lr_schedule: Schedule) -> None:
        self.network = SetNetwork(*self._network_settings)
        size = self.network.summary_size
        self.value_net = nn.Sequential(nn.Linear(size, size), nn.ReLU(), nn.Linear(size, 1))  # type: ignore[assignment]
        options: dict[str, Any] = {"lr": lr_schedule(1), **self.optimizer_kwargs}
        self.optimizer = self.optimizer_class(self.parameters(), **options)

    def _judge(self, observation: Any) -> tuple[CategoricalDistribution, Tensor]:
        features = self.network.describe(observation, self._grid, searches=self._searches)
        logits, summary = self.network.weigh(*features[:4])
        values = self.value_net(masked_mean(summary[:, : features.mask.shape[1]], features.mask))
        logits = spread(features, logits, self._choices)
        return CategoricalDistribution(self._choices).proba_distribution(logits), values

    def forward(self, obs: Any, deterministic: bool = False) -> tuple[Tensor, Tensor, Tensor]:
        distribution, values = self._judge(obs)
        actions = distribution.get_actions(deterministic)
        return actions, values, distribution.log_prob(actions)

    def evaluate_actions(self, obs: Any, actions: Tensor) -> tuple[Tensor, Tensor, Tensor | None]:
        distribution, values = self._judge(obs)
        return values, distribution.log_prob(actions), distribution.entropy()

    def get_distribution(self, obs: Any) -> CategoricalDistribution:
        return self._judge(obs)[0]

    def predict_values(self, obs: Any) -> Tensor:
        return self._judge(obs)[1]
