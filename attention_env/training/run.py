"""One training run: learning, validation, logs and checkpoints."""

import math
import pickle
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np
import torch
from torch.utils.tensorboard import SummaryWriter

from attention_env.errors import InputError
from attention_env.output import replacing
from attention_env.policies.trained import POLICY_FILE
from attention_env.training.course import Course, Examiner
from attention_env.training.exporting import read_network, serialise
from attention_env.training.folder import CHECKPOINT_FILE, run_files, write, write_recipe
from attention_env.training.network import SetNetwork
from attention_env.training.ppo import Learner
from attention_env.training.rollout import Troupe

CHECKPOINT_FORMAT = 1
_SAVE_EVERY = 20  # s: the most that a kill loses
_CRITIC_FIRST = 4  # rollouts in which a trained network is left alone, while the new critic catches up


@dataclass(frozen=True)
class Progress:
    """Errors are in px² on the validation split, as geometric means over the scenarios."""

    steps: int = 0
    seconds: float = 0.0
    done: float = 0.0  # from 0 to 1
    mse: float = math.inf  # at the latest validation
    best_mse: float = math.inf  # of the policy that is kept
    baseline_mse: float = math.nan  # of the best baseline
    validations: int = 0


Reporter = Callable[[Progress], None]


class Run:
    """Everything that can be refused is refused in making one, before the folder is touched."""

    def __init__(self, course: Course, folder: Path, *, resume: bool) -> None:
        self._began, recipe = time.monotonic(), course.recipe
        self.course, self.recipe, self.folder, self.progress = course, recipe, folder, Progress()
        torch.manual_seed(recipe.seed)
        self._resumes = resume and (folder / CHECKPOINT_FILE).exists()
        if course.start:
            network = read_network(course.start, shortlist=recipe.shortlist, hide=recipe.hide)
        else:
            network = SetNetwork(recipe.width, recipe.shortlist, recipe.hide)
        self.learner = Learner(network, recipe)
        if self._resumes:
            self._load()
        generator = np.random.default_rng([recipe.seed, self.progress.steps])
        self.troupes = [Troupe(source, recipe.scenes, generator) for source in course.sources]
        self.examiner = Examiner(course)

    def finish(self, report: Reporter) -> Progress:
        for path in () if self._resumes else run_files(self.folder):
            path.unlink()
        write_recipe(self.folder, self.recipe)
        with SummaryWriter(str(self.folder), purge_step=self.progress.steps + 1) as self._log:
            try:
                self._learn(report)
            except KeyboardInterrupt:
                self._save()
                raise
        return self.progress

    def _learn(self, report: Reporter) -> None:
        rollout, validations = (
            self.recipe.horizon * sum(troupe.size for troupe in self.troupes),
            self.recipe.validations,
        )
        if not self._resumes:
            self._validate()
        self._advance(0)
        report(self.progress)
        saved = time.monotonic()
        while (before := self.progress).done < 1:
            settling = bool(self.course.start) and before.steps < _CRITIC_FIRST * rollout
            readings = self.learner.improve(self.troupes, before.done, critic_only=settling)
            self._advance(rollout)
            self._record("train", readings)
            if int(self.progress.done * validations) > int(before.done * validations):
                self._validate()
            elif time.monotonic() - saved > _SAVE_EVERY:
                self._save()
                saved = time.monotonic()
            report(self.progress)

    def _advance(self, steps: int) -> None:
        steps, seconds, recipe = self.progress.steps + steps, time.monotonic() - self._began, self.recipe
        done = max(steps / (recipe.steps or math.inf), seconds / 60 / (recipe.minutes or math.inf))
        self.progress = replace(self.progress, steps=steps, seconds=seconds, done=min(done, 1.0))

    def _validate(self) -> None:
        progress = self.progress
        model = serialise(self.learner.network, seed=self.recipe.seed, steps=progress.steps)
        marks = self.examiner.mark(model)
        if marks.mse < progress.best_mse:
            write(self.folder / POLICY_FILE, model)
        self.progress = replace(
            progress,
            mse=marks.mse,
            best_mse=min(marks.mse, progress.best_mse),
            baseline_mse=marks.baseline_mse,
            validations=progress.validations + 1,
        )
        self._record("validation", {"mse": marks.mse, "best_baseline": marks.baseline_mse, "ratio": marks.ratio})
        self._record("ratio", marks.ratios)
        self._log.flush()
        self._save()

    def _record(self, group: str, readings: dict[str, float]) -> None:
        for name, reading in readings.items():
            self._log.add_scalar(f"{group}/{name}", reading, self.progress.steps)

    def _save(self) -> None:
        parts = {name: part.state_dict() for name, part in self.learner.parts().items()}
        with replacing(self.folder / CHECKPOINT_FILE) as partial, partial.open("wb") as file:
            torch.save({"format": CHECKPOINT_FORMAT, "progress": asdict(self.progress), **parts}, file)

    def _load(self) -> None:
        path = self.folder / CHECKPOINT_FILE
        try:
            saved = torch.load(path, weights_only=True)
            if saved["format"] != CHECKPOINT_FORMAT:
                raise ValueError(f"its format is {saved['format']}")
            for name, part in self.learner.parts().items():
                part.load_state_dict(saved[name])
            self.progress = Progress(**saved["progress"])
        except (EOFError, KeyError, OSError, RuntimeError, TypeError, ValueError, pickle.UnpicklingError) as error:
            advice = f"Start a new run from its best policy, with --start-from {self.folder}"
            raise InputError(f"{path} cannot be resumed ({error!s:.80}). {advice}") from None
        self._began -= self.progress.seconds
