"""Stable-Baselines3's models, shown their observations as they were in training."""

import pickle
import re
from collections.abc import Mapping
from glob import escape
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces

from attention_env.common.errors import InputError, needing_extra
from attention_env.policies.protocol import PolicyProxy

_TRAINED_NORMALISED = "It was trained on observations that VecNormalize had scaled"


class Normalizer:
    """What `VecNormalize` does to an observation. It holds no environment, and never updates the statistics."""

    def __init__(self, vec_normalize: Any, space: spaces.Space[Any]) -> None:
        self.statistics, self.epsilon, self.limit = vec_normalize.obs_rms, vec_normalize.epsilon, vec_normalize.clip_obs
        boxes = _parts(space)
        for key, each in _parts(self.statistics).items():
            if key not in boxes or each.mean.shape != boxes[key].shape:
                raise InputError("The VecNormalize statistics are of other observations than those of the model.")
            if each.count < 1:
                raise InputError(f"{_TRAINED_NORMALISED}, but this VecNormalize is new. Use VecNormalize.load.")

    def __call__(self, observation: Any) -> Any:
        if not isinstance(self.statistics, Mapping):
            return self._scaled(observation, self.statistics)
        return {**observation} | {key: self._scaled(observation[key], each) for key, each in self.statistics.items()}

    def _scaled(self, values: Any, statistics: Any) -> Any:
        scaled = (values - statistics.mean) / np.sqrt(statistics.var + self.epsilon)
        return np.clip(scaled, -self.limit, self.limit).astype(np.float32)


def as_trained(model: Any, env: Any) -> Any:
    """A model behind the normalisation that it was trained under. Anything else is returned as it is."""
    if isinstance(model, PolicyProxy):
        return model.__wrapped__ if isinstance(model._prepare, Normalizer) and _normalises(env) else model
    if isinstance(model, type) or not hasattr(model, "get_vec_normalize_env") or _normalises(env):
        return model
    if (vec_normalize := model.get_vec_normalize_env()) is None and _was_normalised(vars(model)):
        advice = "Load it with env=VecNormalize.load(STATISTICS, env), or give sb3:PATH with the statistics beside it"
        raise InputError(f"{_TRAINED_NORMALISED}, and this model has lost the statistics. {advice}.")
    return _behind(vec_normalize, model)


def load_sb3(path: Path, env: Any) -> Any:
    """The policy in a zip that any algorithm of Stable-Baselines3 or sb3-contrib saved. This can run its code."""
    with needing_extra("train"):
        from stable_baselines3.common.save_util import load_from_zip_file

    try:
        data: Any
        data, weights, _ = load_from_zip_file(path, device="cpu")
        options = ({"use_sde": True} if data.get("use_sde") else {}) | data["policy_kwargs"]
        policy: Any = data["policy_class"](data["observation_space"], data["action_space"], lambda _: 0.0, **options)
        policy.load_state_dict(weights["policy"])
    except FileNotFoundError:
        raise InputError("there is no such file") from None
    except Exception as error:
        raise InputError(f"it cannot be loaded as a Stable-Baselines3 model ({error!r:.200})") from None
    policy.name = f"sb3:{path.stem}"
    if _normalises(env) or not _was_normalised(data):
        return policy
    if (file := statistics_file(path)) is None:
        advice = f'Save them beside it: model.get_vec_normalize_env().save("{path.stem}_vecnormalize.pkl")'
        raise InputError(f"{_TRAINED_NORMALISED}, and the statistics are missing. {advice}")
    try:
        return _behind(pickle.loads(file.read_bytes()), policy, required=True)
    except InputError:
        raise
    except Exception as error:  # unpickling can raise anything
        raise InputError(f"{file.name} cannot be read as VecNormalize's statistics ({error!r:.200})") from None


def statistics_file(path: Path) -> Path | None:
    """The file that `VecNormalize.save` wrote for the model in this zip, if it is in one of the usual places."""
    folder, stem, any_spelling = path.parent, escape(path.stem), "[vV]ec*[nN]orm*"
    checkpoint = re.sub(r"_(\d+_steps)$", r"_vecnormalize_\1", stem)  # CheckpointCallback's name
    own = (f"{checkpoint}.pkl", f"{stem}[-_.]vecnormalize.pkl", f"{stem}[-_.]vec_normalize.pkl", f"{stem}.pkl")
    found = [file for pattern in (*own, f"{stem}/vecnormalize.pkl") for file in folder.glob(pattern)][:1]
    if not found:  # one file for the whole run
        found = [file for name in ("vecnormalize.pkl", "vec_normalize.pkl") for file in folder.glob(name)]
        found += [file for file in folder.glob("*/vecnormalize.pkl") if file.with_name("config.yml").exists()]  # RL Zoo
    if not found and len(list(folder.glob("*.zip"))) == 1:
        found = list(folder.glob(f"*{any_spelling}.pkl"))
    if len(found) > 1:
        names = " and ".join(sorted(str(file.relative_to(folder)) for file in found))
        raise InputError(f"{names} could each be its statistics. Name the right one {path.stem}_vecnormalize.pkl")
    return found[0] if found else None


def _behind(vec_normalize: Any, policy: Any, *, required: bool = False) -> Any:
    if vec_normalize is not None and vec_normalize.norm_obs:
        return PolicyProxy(policy, Normalizer(vec_normalize, policy.observation_space))
    if required:
        raise InputError(f"{_TRAINED_NORMALISED}, but the statistics beside it are of rewards alone.")
    return policy


def _normalises(env: Any) -> bool:
    """Whether the environment is itself under a `VecNormalize`, whose attributes outer wrappers pass on."""
    return hasattr(env, "venv") and getattr(env, "norm_obs", False) is True


def _was_normalised(state: Mapping[str, Any]) -> bool:
    """Judged from the last observation that a model learned from.

    `_last_original_obs` alone does not tell: it is also kept where only rewards are normalised, and by every
    off-policy algorithm.
    """
    original, last, boxes = state.get("_last_original_obs"), state.get("_last_obs"), _parts(state["observation_space"])
    if original is None or not all(box.is_bounded() for box in boxes.values()):
        return False
    if last is None:  # loading it with an environment has cleared it
        return "gae_lambda" in state
    original, last = _parts(original), _parts(last)
    if any(((last[key] < box.low) | (last[key] > box.high)).any() for key, box in boxes.items()):
        return True
    # Two raw observations share their constants, such as the scene's size. Normalising takes those to about 0.
    key = "gaze" if "gaze" in boxes else next(iter(boxes))
    return last[key].shape == original[key].shape and not ((last[key] == original[key]) & (last[key] != 0)).any()


def _parts(whole: Any) -> dict[str, Any]:
    """A Dict space, its observation or its statistics by key; a flat one under the key ""."""
    return dict(whole) if isinstance(whole, Mapping) else {"": whole}
