"""Trained policies: ONNX files, which need no torch and hold no code, and on request Stable-Baselines3's zips."""

import json
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from attention_env.errors import InputError, needing_extra
from attention_env.observer import layout
from attention_env.observer.observation import Observation
from attention_env.policies.protocol import Chooser, Policy
from attention_env.scenario import Spec
from attention_env.threads import cores, spread

FORMAT = 1
METADATA_KEY = "attention_env"
POLICY_FILE = "policy.onnx"  # in a run's folder
LARGEST_MODEL = 500_000_000  # bytes
_PAIRS_AT_ONCE = 40_000  # of candidates; more would not fit in the processor's cache


class OnnxPolicy(Chooser):
    """Takes the best of the scores that a network gives each slot and each cell."""

    def __init__(self, name: str, spec: Spec, model: bytes) -> None:
        super().__init__(name, spec)
        self.network = model
        self.facts = _checked_facts(self._session)
        self._grid = dict(zip(("columns", "rows"), map(cell_centres, spec.scene.grid), strict=True))
        self._generator = np.random.default_rng(0)

    def scores(self, observation: Observation) -> NDArray[np.float32]:
        """(scenes, slots + cells) logits."""
        scores = np.empty((len(observation.mask), self.spec.slots + self.spec.scene.cells), np.float32)
        at_once = max(_PAIRS_AT_ONCE // (self.spec.slots + 4) ** 2, 1)

        def work(scenes: NDArray[np.int64]) -> None:
            for start in range(scenes[0], scenes[-1] + 1, at_once):
                part = slice(start, min(start + at_once, scenes[-1] + 1))
                inputs = {key: rows[part] for key, rows in observation._asdict().items()}
                scores[part] = self._session.run(None, inputs | self._grid)[0]

        spread(work, np.arange(len(scores)), 8 * self.spec.slots, cores())
        return scores

    def choose(self, observation: Observation, deterministic: bool) -> NDArray[np.int64]:
        scores, spec = self.scores(observation), self.spec
        if spec.action == "target":
            scores = scores[:, : spec.slots]
        elif not spec.target_actions:  # a cell or a point cannot reach a track outside the scene
            tracks = layout.decode(observation._asdict(), spec).tracks
            outside = (tracks.x < 0) | (tracks.x > spec.scene.width) | (tracks.y < 0) | (tracks.y > spec.scene.height)
            scores[:, : spec.slots][outside] = -np.inf
        if not deterministic:
            scores += self._generator.gumbel(size=scores.shape)
        return np.asarray(scores.argmax(axis=1))

    @cached_property
    def _session(self) -> Any:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # scenes are spread over cores instead
        options.log_severity_level = 4
        try:
            return onnxruntime.InferenceSession(self.network, options, providers=["CPUExecutionProvider"])
        except Exception as error:  # its errors share no other base
            raise InputError(f"it cannot be read as an ONNX model ({error!s:.200})") from None

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_session"}


def cell_centres(count: int) -> NDArray[np.float32]:
    """Along one side of the scene, from -0.5 to 0.5. This is how a network is told the grid."""
    return ((np.arange(count) + 0.5) / count - 0.5).astype(np.float32)


def layout_facts() -> dict[str, Any]:
    """What a file must say of itself to be run."""
    columns = {key: list(names) for key, names in layout.COLUMNS.items()}
    return {"format": FORMAT, "layout_version": layout.LAYOUT_VERSION, "columns": columns}


def read_model(path: Path) -> bytes:
    """An ONNX file, or the best one of a training run's folder."""
    file = path / POLICY_FILE if path.is_dir() else path
    if not file.is_file():
        raise InputError(f"the folder holds no {POLICY_FILE}" if path.is_dir() else "there is no such file")
    if file.stat().st_size > LARGEST_MODEL:
        raise InputError(f"the file is larger than the limit of {LARGEST_MODEL:,} bytes")
    return file.read_bytes()


def _checked_facts(session: Any) -> dict[str, Any]:
    try:
        facts = dict(json.loads(session.get_modelmeta().custom_metadata_map[METADATA_KEY]))
        theirs = {key: list(facts["columns"].get(key, ())) for key in layout.COLUMNS}
    except (KeyError, ValueError, TypeError, AttributeError):
        raise InputError("it does not state its observation layout; make it with `attention-env train`") from None
    ours = layout_facts()
    for key, columns in ours.pop("columns").items():
        if theirs[key] != columns:
            differing = [name for name in (*theirs[key], *columns) if (name in columns) != (name in theirs[key])]
            moved = [one for one, other in zip(theirs[key], columns, strict=False) if one != other]
            names = ", ".join(f"'{key}.{name}'" for name in differing or moved)
            raise InputError(f"it was trained on another observation layout, which differs in {names}; train it again")
    for name, version in ours.items():
        if facts.get(name) != version:
            raise InputError(f"its '{name}' is {facts.get(name)!r}, and this version reads {version}; train it again")
    return facts


def load_sb3(path: Path) -> Policy:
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
    return policy  # type: ignore[no-any-return]
