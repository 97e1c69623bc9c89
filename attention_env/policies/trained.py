"""Trained policies as ONNX files, which need no torch and hold no code."""

import json
from functools import cached_property
from operator import index
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from attention_env.common.errors import InputError
from attention_env.numerics.threads import spread
from attention_env.observer import layout
from attention_env.observer.encoding import decode
from attention_env.observer.observation import Observation
from attention_env.policies.decoding import hidden, kept_columns
from attention_env.policies.features import VERSION, Features, describe_unchecked, facts_of
from attention_env.policies.protocol import Chooser
from attention_env.policies.tasks import Task
from attention_env.policies.track_features import OWN_FEATURES
from attention_env.scenario import Spec

INPUTS = Features._fields[:4]
METADATA_KEY = "attention_env"
POLICY_FILE = "policy.onnx"  # in a run's folder
LARGEST_MODEL = 500_000_000  # bytes
_WORK_AT_ONCE = 200_000  # pairs of candidates; more would not fit in the processor's cache
_LAYERS = 100  # a candidate's way through the network takes as much room as this many pairs


class OnnxPolicy(Chooser):
    """Takes the best of the scores that a network gives each slot and a shortlist of cells, or rests."""

    def __init__(self, name: str, task: Task | Spec, model: bytes) -> None:
        self.network = model
        self.facts = _checked_facts(self._session)
        self._kept = kept_columns(self.facts["network"]["hide"])
        self._generator = np.random.default_rng(0)
        super().__init__(name, task)

    def _set_task(self, task: Task) -> None:
        super()._set_task(task)
        self._shortlist = 0 if task.spec.action == "target" else self.facts["network"]["shortlist"]
        self._task_facts = facts_of(task.spec)

    def __copy__(self) -> "OnnxPolicy":
        """Copies share the session, which takes a while to make."""
        policy = object.__new__(type(self))
        vars(policy).update(vars(self))
        return policy

    def scores(self, observation: Observation) -> tuple[NDArray[np.float32], NDArray[np.int64]]:
        """(scenes, choices) logits, and what each stands for: a slot, a cell or, where looks have a cost, a rest."""
        return self._scores(self._as_batch(observation._asdict())[0])

    def _scores(self, observation: Observation) -> tuple[NDArray[np.float32], NDArray[np.int64]]:
        if self._kept:
            observation = Observation(**hidden(observation._asdict(), self._kept))
        candidates = self.spec.slots + self._shortlist
        at_once = max(_WORK_AT_ONCE // (candidates * (candidates + _LAYERS)), 1)
        if len(observation.mask) <= at_once:
            return self._run_network(observation)
        parts = {}

        def work(starts: NDArray[np.int64]) -> None:
            for start in starts:
                parts[start] = self._run_network(Observation(*[rows[start : start + at_once] for rows in observation]))

        # The parts do not depend on the threads, because the network's rounding may depend on a part's size.
        spread(work, np.arange(0, len(observation.mask), at_once), 8 * candidates * at_once)
        scores, choices = zip(*(parts[start] for start in sorted(parts)), strict=True)
        return np.concatenate(scores), np.concatenate(choices)

    def _run_network(self, observation: Observation) -> tuple[NDArray[np.float32], NDArray[np.int64]]:
        spec, version = self.spec, self.facts["format"]
        features = describe_unchecked(observation, spec.scene.grid, self._shortlist, self._task_facts, version)
        scores = self._session.run(["scores"], dict(zip(INPUTS, features, strict=False)))[0]
        offered = features.own.shape[1] + (spec.look_cost is not None and version > 1)
        return scores[:, :offered], features.choices[:, :offered]

    def _choose(self, batch: Observation, deterministic: bool) -> NDArray[np.int64]:
        (scores, choices), spec = self._scores(batch), self.spec
        if not spec.target_actions:  # a cell or a point cannot reach a track outside the scene
            tracks = decode(batch._asdict(), spec).tracks
            outside = (tracks.x < 0) | (tracks.x > spec.scene.width) | (tracks.y < 0) | (tracks.y > spec.scene.height)
            scores[:, : spec.slots][outside] = -np.inf
        if not deterministic:
            scores += self._generator.gumbel(size=scores.shape)
        best: NDArray[np.int64] = scores.argmax(axis=1)
        return choices[np.arange(len(best)), best] if self._shortlist or spec.look_cost is not None else best

    @cached_property
    def _session(self) -> Any:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # scenes are spread over cores instead
        options.log_severity_level = 4
        try:
            return onnxruntime.InferenceSession(self.network, options, providers=["CPUExecutionProvider"])
        except Exception as error:  # its errors share no other base
            causes = "it is cut short, another kind of file, or too new for this onnxruntime"
            raise InputError(f"it cannot be read as an ONNX model: {causes}") from error

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_session"}


def layout_facts() -> dict[str, Any]:
    """What a file must say of itself to be run. Its format is the version of its features."""
    columns = {key: list(names) for key, names in layout.COLUMNS.items()}
    return {"format": VERSION, "layout_version": layout.LAYOUT_VERSION, "columns": columns}


def read_model(path: Path) -> bytes:
    """An ONNX file, or the best one of a training run's folder."""
    file = path / POLICY_FILE if path.is_dir() else path
    if path.is_dir() and not file.is_file():
        inner = min(path.glob(f"*/{POLICY_FILE}"), default=None)
        raise InputError(f"the folder holds no {POLICY_FILE}" + (f"; did you mean {inner.parent}?" if inner else ""))
    if not file.is_file():
        raise InputError("there is no such file")
    if file.stat().st_size > LARGEST_MODEL:
        raise InputError(f"the file is larger than the limit of {LARGEST_MODEL:,} bytes")
    return file.read_bytes()


def _checked_facts(session: Any) -> dict[str, Any]:
    ours = layout_facts()
    try:
        facts = dict(json.loads(session.get_modelmeta().custom_metadata_map[METADATA_KEY]))
        for name in ("format", "layout_version"):
            if facts[name] not in range(1, ours[name] + 1):
                advice = "use the version of attention-env that made it, or train it again"
                raise InputError(f"its '{name}' is {facts[name]!r}, and this version reads 1 to {ours[name]}; {advice}")
        for key, columns in ours["columns"].items():
            _check_columns(key, list(facts["columns"].get(key, ())), columns)
        widths = {each.name: each.shape[-1] for each in session.get_inputs()}
        fits = tuple(widths) == INPUTS and widths["own"] == OWN_FEATURES[facts["format"]]
        if not fits or index(facts["network"]["shortlist"]) < 1:
            raise InputError("its network is not one that `attention-env train` makes")
        kept_columns(facts["network"]["hide"])
    except InputError:
        raise
    except (KeyError, ValueError, TypeError, AttributeError):
        raise InputError("it does not state its observation layout; make it with `attention-env train`") from None
    return facts


def _check_columns(key: str, theirs: list[str], ours: list[str]) -> None:
    if theirs != ours:
        differing = [name for name in (*theirs, *ours) if (name in ours) != (name in theirs)]
        moved = [one for one, other in zip(theirs, ours, strict=False) if one != other]
        names = ", ".join(f"'{key}.{name}'" for name in differing or moved)
        raise InputError(f"it was trained on another observation layout, which differs in {names}; train it again")
