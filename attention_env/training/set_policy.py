"""The set network as a policy for Stable-Baselines3's PPO and A2C.

Saved models name this module and class, so neither can move.
"""

from collections.abc import Sequence
from typing import Any

from gymnasium import spaces
from stable_baselines3.common.distributions import CategoricalDistribution
from stable_baselines3.common.policies import MultiInputActorCriticPolicy
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor, nn

from attention_env.common.errors import InputError
from attention_env.policies.features import PLAIN_FACTS, VERSION
from attention_env.policies.track_features import Facts
from attention_env.training.network import SetNetwork, masked_mean, scatter_logits


class SetPolicy(MultiInputActorCriticPolicy):
    """`PPO(SetPolicy, AttentionVecEnv("occluders"))`, for the actions "target" and "both". It masks empty slots.

    `policy_kwargs` takes those of `SetNetwork`. `export(model.policy.network, path)` writes the result as ONNX.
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
        **options: Any,
    ) -> None:
        cells: Any = observation_space.get("cells") if isinstance(observation_space, spaces.Dict) else None
        if not hasattr(cells, "grid"):
            raise InputError("SetPolicy needs the environment's own observation, not a flattened or stacked one.")
        if not isinstance(action_space, spaces.Discrete) or cells.action == "region":
            raise InputError("SetPolicy scores tracks and cells: give the environment action='target' or 'both'.")
        self._grid, self._choices, self._searches = cells.grid, int(action_space.n), cells.action == "both"
        facts = getattr(cells, "facts", None)  # models saved by 0.1.0 have none, and the first version's features
        self._facts, self._version = (Facts.one(**facts), VERSION) if facts else (PLAIN_FACTS, 1)
        self._network_settings: dict[str, Any] = {"width": width, "shortlist": shortlist, "hide": hide}
        super().__init__(observation_space, action_space, lr_schedule, **options)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        return super()._get_constructor_parameters() | self._network_settings

    def _build(self, lr_schedule: Schedule) -> None:
        self.network = SetNetwork(**self._network_settings, version=self._version)
        size = self.network.embedding_size
        self.value_net = nn.Sequential(nn.Linear(size, size), nn.ReLU(), nn.Linear(size, 1))  # type: ignore[assignment]
        options: dict[str, Any] = {"lr": lr_schedule(1), **self.optimizer_kwargs}
        self.optimizer = self.optimizer_class(self.parameters(), **options)

    def _actor_critic(self, observation: Any) -> tuple[CategoricalDistribution, Tensor]:
        features = self.network.features(observation, self._grid, self._facts, searches=self._searches)
        logits, embeddings = self.network.score_candidates(*features[:4], rests=bool(self._facts["rests"][0]))
        values = self.value_net(masked_mean(embeddings[:, : features.mask.shape[1]], features.mask))
        logits = scatter_logits(features, logits, self._choices)
        return CategoricalDistribution(self._choices).proba_distribution(logits), values

    def forward(self, obs: Any, deterministic: bool = False) -> tuple[Tensor, Tensor, Tensor]:
        distribution, values = self._actor_critic(obs)
        actions = distribution.get_actions(deterministic)
        return actions, values, distribution.log_prob(actions)

    def evaluate_actions(self, obs: Any, actions: Tensor) -> tuple[Tensor, Tensor, Tensor | None]:
        distribution, values = self._actor_critic(obs)
        return values, distribution.log_prob(actions), distribution.entropy()

    def get_distribution(self, obs: Any) -> CategoricalDistribution:
        return self._actor_critic(obs)[0]

    def predict_values(self, obs: Any) -> Tensor:
        return self._actor_critic(obs)[1]
