"""From a name, a file or a user's object to a policy for one environment."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, Literal, TypeAlias

from gymnasium import Space
from pydantic import Field

from attention_env.common import bundled
from attention_env.common.errors import InputError
from attention_env.common.importing import import_named
from attention_env.common.output import expanded
from attention_env.common.settings import Settings, did_you_mean, naming, read_toml
from attention_env.policies.custom import adapt
from attention_env.policies.lookahead import LookaheadPolicy
from attention_env.policies.priority import RULES, PriorityPolicy, PrioritySettings, RandomPolicy, RandomSettings
from attention_env.policies.prospects import LookaheadSettings
from attention_env.policies.protocol import HandWrittenPolicy, Policy
from attention_env.policies.sb3 import as_trained, load_sb3
from attention_env.policies.tasks import Task, TaskWatcher
from attention_env.policies.trained import OnnxPolicy, read_model
from attention_env.scenario import Scenario, Spec

PolicyLike: TypeAlias = Policy | Callable[..., Any] | str | os.PathLike[str]
BASELINES = ("alternating", "max-uncertainty", "confidence-decay")
SB3_PREFIX = "sb3:"

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # or ONNX Runtime stores a device id and reports its use

HAND_WRITTEN: dict[str, tuple[type[HandWrittenPolicy], type[Settings]]] = {
    **dict.fromkeys(RULES, (PriorityPolicy, PrioritySettings)),
    "lookahead": (LookaheadPolicy, LookaheadSettings),
    "random": (RandomPolicy, RandomSettings),
}


class PolicyFile(Settings):
    """A hand-written rule with its settings, and those tuned for particular scenarios."""

    format: Literal[1] = 1
    description: str = ""
    rule: str
    settings: dict[str, Any] = Field(default_factory=dict)
    tuned: dict[str, dict[str, Any]] = Field(default_factory=dict)


def load_policy(policy: PolicyLike, env: Any, **settings: Any) -> Policy:
    """A policy for `env`: a single or vector environment, a `Scenario` or a `Spec`.

    `policy` is a bundled name, a policy file (TOML or ONNX), a training run's folder, `sb3:PATH`, `module:name`,
    a function, a class or an object with `predict`.
    `settings` override a hand-written rule's own.

    Loaded for an environment, a policy follows it when its scenario changes. A policy that is already loaded gives a
    copy for `env`. One that cannot change its task is refused.
    """
    task, found = Task.of(env), find_policy(policy)
    if isinstance(found, Path) and found.suffix.lower() == ".toml":
        found = _from_file(found, task, settings)
    elif settings:
        raise InputError(f"Only hand-written rules take settings, so {', '.join(settings)} cannot be applied.")
    elif isinstance(found, Path):
        with naming(found):
            is_sb3 = str(policy).startswith(SB3_PREFIX)
            found = load_sb3(found, env) if is_sb3 else OnnxPolicy(found.stem, task, read_model(found))
    else:
        found = as_trained(found, env)
    if isinstance(env, Scenario | Spec):
        return adapt(found, task, None)
    loaded = adapt(found, task, TaskWatcher(env))
    trained_for = getattr(loaded, "action_space", None)
    actions = getattr(env, "single_action_space", None) or env.action_space
    if isinstance(trained_for, Space) and trained_for != actions:
        raise InputError(f"It was trained for the actions {trained_for}, but this environment has {actions}.")
    return loaded


def find_policy(policy: Any) -> Any:
    """The file, folder or object that a name stands for, not yet loaded. What is no name stands for itself."""
    if not isinstance(policy, str | os.PathLike):
        return policy
    text = os.fspath(policy)
    is_sb3, path = text.startswith(SB3_PREFIX), policy_path(text)
    if is_sb3:
        path = expanded(text.removeprefix(SB3_PREFIX))
        path = path if path.is_file() else Path(str(path).removesuffix(".zip") + ".zip")
    elif path.suffix == ".py":
        raise InputError(f"Say which function, class or object of {path} is the policy, as FILE.py:NAME.")
    elif path.suffix.lower() == ".zip":
        raise InputError(f"Loading a Stable-Baselines3 zip can run code. If you trust it, write {SB3_PREFIX}{text}")
    elif path.suffix.lower() not in (".toml", ".onnx") and not (text and path.is_dir()):
        if ":" in text:
            return import_named(text)
        raise InputError(f"No policy is named '{text}': {did_you_mean(text, bundled.names(bundled.POLICIES))}")
    if not path.exists():
        raise InputError(f"{path}: there is no such file.")
    return path


def policy_path(text: str) -> Path:
    """The file that a bundled name stands for; any other text is itself a path."""
    if text not in bundled.names(bundled.POLICIES):
        return expanded(text)
    weights = bundled.POLICIES / f"{text}.onnx"  # beside them, the TOML file is their recipe
    return weights if weights.exists() else weights.with_suffix(".toml")


def _from_file(path: Path, task: Task, overrides: dict[str, Any]) -> HandWrittenPolicy:
    values = read_toml(path)
    with naming(path):
        file = PolicyFile(**values)
        if file.rule not in HAND_WRITTEN:
            raise InputError(f"'rule' = {file.rule!r}: {did_you_mean(file.rule, list(HAND_WRITTEN))}")
    if task.name is None:  # a bare Spec asks for the untuned rule, wherever that is played later
        file = file.changed(tuned={})
    return HAND_WRITTEN[file.rule][0](path.stem, task, file.rule, partial(_settings_for, path, file, overrides))


def _settings_for(path: Path, file: PolicyFile, overrides: dict[str, Any], task: Task) -> tuple[Settings, str]:
    """The settings, and the scenario that they were tuned for, if any.

    Bundled tuning goes by what a scenario holds, and may have a table for its filter. A user's own file goes by the
    scenario's name.
    """
    is_bundled = path.parent == bundled.POLICIES
    name = (task.original if is_bundled else task.name) or ""
    table = file.tuned.get(name)
    if is_bundled:
        table = file.tuned.get(f"{name} with {task.spec.filter.kind}", table)
    with naming(path):
        settings = HAND_WRITTEN[file.rule][1](**file.settings | (table or {}))
    return settings.changed(**overrides), "" if table is None else name
