"""Whatever takes the actions in a run: a policy, a policy under its wrappers, or a reference that is no policy."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from gymnasium import spaces

from attention_env.common.errors import InputError
from attention_env.envs import AttentionEnv
from attention_env.envs.batch import Batch
from attention_env.evaluation.references import Reference, greedy_actions
from attention_env.evaluation.scenes import Scenes, WrappedScenes, Wrapper
from attention_env.observer.actions import action_space
from attention_env.observer.layout import flattened, observation_space
from attention_env.policies import Policy, PolicyLike, load_policy
from attention_env.policies.custom import FunctionPolicy, checked_answer
from attention_env.policies.protocol import Chooser
from attention_env.scenario import Scenario, Spec, Split


class Wrapped:
    """A policy with the Gymnasium wrappers that it was trained under, innermost first.

    Each is called with an environment: `Wrapped(model, FlattenObservation, lambda env: FrameStackObservation(env, 4))`.
    `image` is the environment's option of that name, for a policy that sees the foveated frame.
    """

    def __init__(self, policy: PolicyLike, *wrappers: Wrapper, image: bool | int = False) -> None:
        self.policy, self.wrappers, self.image = policy, wrappers, image


PlayerLike: TypeAlias = PolicyLike | Wrapped | Reference


@dataclass(frozen=True)
class Player:
    """A policy or a reference, loaded for one scenario."""

    scenario: Scenario
    chooser: Policy | Reference
    wrappers: tuple[Wrapper, ...] = ()
    image: bool | int = False
    flattens: bool = False

    @property
    def is_wrapped(self) -> bool:
        return bool(self.wrappers or self.image)

    @property
    def is_bundled(self) -> bool:
        """If so, it remembers nothing and reads no files as it runs."""
        return isinstance(self.chooser, Chooser | Reference) and not self.wrappers

    def begin(self, seeds: range, split: Split, threads: int | None = None) -> Scenes:
        if self.is_wrapped:
            make = partial(AttentionEnv, self.scenario, split=split, image=self.image)
            return WrappedScenes(make, self.wrappers, seeds)
        sees_all = self.chooser is Reference.FLOOR
        return Scenes(Batch(self.scenario, len(seeds), split, threads=threads, sees_all=sees_all), seeds)

    def actor(self, scenes: Scenes) -> Callable[[], Any]:
        """A function that gives the actions for each frame of these episodes in turn."""
        policy, spec = self.chooser, self.scenario.spec
        if policy is Reference.GREEDY:
            return lambda: greedy_actions(spec, scenes.batch.present())
        if policy is Reference.FLOOR:
            idle = np.zeros((scenes.size, 2)) if spec.action == "point" else np.zeros(scenes.size, np.int64)
            return lambda: idle
        masked = spec.action != "point" and "action_masks" in inspect.signature(policy.predict).parameters
        state, starting = None, True

        def act() -> Any:
            nonlocal state, starting
            observation = flattened(scenes.observation) if self.flattens else scenes.observation
            masks = {"action_masks": scenes.action_masks()} if masked else {}
            starts, starting = np.full(scenes.size, starting), False
            answer = policy.predict(observation, state=state, episode_start=starts, deterministic=True, **masks)
            actions, state = checked_answer(answer)
            return actions

        return act


def load_player(source: PlayerLike | Player, scenario: Scenario) -> Player:
    if isinstance(source, Player):
        return source
    if isinstance(source, Reference):
        return Player(scenario, source)
    if isinstance(source, Wrapped):
        return Player(scenario, _load(source.policy, scenario), source.wrappers, source.image)
    policy, spec = _load(source, scenario), scenario.spec
    sees, shown = getattr(policy, "observation_space", None), observation_space(spec)
    flattens = sees == spaces.flatten_space(shown)
    if isinstance(sees, spaces.Space) and sees != shown and not flattens:
        raise InputError(
            f"It was trained on other observations than those of '{scenario.name}'. "
            "If that was under wrappers or with an image, say so with attention_env.Wrapped(policy, *wrappers)."
        )
    if isinstance(does := getattr(policy, "action_space", None), spaces.Space) and does != action_space(spec):
        raise InputError(f"It was trained for the actions {does}, but '{scenario.name}' has {action_space(spec)}.")
    return Player(scenario, policy, flattens=flattens)


def _load(source: PolicyLike, scenario: Scenario) -> Policy:
    policy = load_policy(source.function if isinstance(source, FunctionPolicy) else source, scenario)
    if isinstance(spec := getattr(policy, "spec", None), Spec) and spec != scenario.spec:
        raise InputError(
            f"It was loaded for another scenario than '{scenario.name}', or with other options. "
            "Give its name, file or class instead, so that it is loaded for each scenario."
        )
    return policy
