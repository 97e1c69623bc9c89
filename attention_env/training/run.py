"""One training run: learning, validation, logs and checkpoints."""

import io
import math
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np
import torch

from attention_env.common.errors import InputError
from attention_env.policies.trained import POLICY_FILE
from attention_env.training.course import Course, Examiner
from attention_env.training.exporting import read_network, serialise
from attention_env.training.folder import CHECKPOINT_FILE, RECIPE_FILE, Log, write, write_run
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
    validated_steps: int = -1  # at the latest of them


Reporter = Callable[[Progress], None]


class Run:
    """Everything that can be refused is refused in making one, before the folder is touched."""

    def __init__(self, course: Course, folder: Path, *, resume: bool) -> None:
        self._began = self._saved = time.monotonic()
        recipe = self.recipe = course.recipe
        self.course, self.folder, self.progress = course, folder, Progress()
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
        write_run(self.folder, {RECIPE_FILE: self.course.recipe_text.encode()}, afresh=not self._resumes)
        self._log = Log(self.folder, self.progress.steps + 1)
        try:
            self._learn(report)
        except KeyboardInterrupt:
            self._save()
            raise
        return self.progress

    def _learn(self, report: Reporter) -> None:
        rollout = self.recipe.horizon * sum(troupe.size for troupe in self.troupes)
        self._advance(0)
        unjudged = self.progress.done == 1 and self.progress.validated_steps < self.progress.steps
        if unjudged or not self.progress.validations:
            self._validate()
        report(self.progress)
        while (before := self.progress).done < 1:
            settling = bool(self.course.start) and before.steps < _CRITIC_FIRST * rollout
            readings = self.learner.improve(self.troupes, before.done, critic_only=settling)
            self._advance(rollout)
            self._log.record("train", readings, self.progress.steps)
            if int(self.progress.done * self.recipe.validations) > int(before.done * self.recipe.validations):
                self._validate()
            elif time.monotonic() - self._saved > _SAVE_EVERY:
                self._save()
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
            validated_steps=progress.steps,
        )
        means = {"mse": marks.mse, "best_baseline": marks.baseline_mse, "ratio": marks.ratio}
        self._log.record("validation", means, progress.steps)
        self._log.record("ratio", marks.ratios, progress.steps)
        self._save()

    def _save(self) -> None:
        saved = {name: part.state_dict() for name, part in self.learner.parts().items()}
        saved |= {"format": CHECKPOINT_FORMAT, "progress": asdict(self.progress), "inputs": self.course.inputs}
        torch.save(saved | {"bounds": self.recipe.bounds}, content := io.BytesIO())
        write(self.folder / CHECKPOINT_FILE, content.getvalue())
        self._saved = time.monotonic()

    def _load(self) -> None:
        try:
            saved = torch.load(self.folder / CHECKPOINT_FILE, weights_only=True)
            if saved["format"] != CHECKPOINT_FORMAT:
                raise InputError(f"its checkpoint's format is {saved['format']}, not {CHECKPOINT_FORMAT}")
            if changed := [name for name, mark in self.course.inputs.items() if saved["inputs"].get(name) != mark]:
                raise InputError(f"{', '.join(changed)} changed after it began")
            for name, part in self.learner.parts().items():
                part.load_state_dict(saved[name])
            self.progress = Progress(**saved["progress"])
            self._began -= self.progress.seconds
            self._advance(0)
            if self.progress.done == 1 and saved["bounds"] != self.recipe.bounds:
                raise InputError("it is already past that many steps or minutes")
        except Exception as error:  # a damaged file can raise any kind
            cause = error if isinstance(error, InputError) else f"its {CHECKPOINT_FILE} is damaged"
            advice = "Begin again with --overwrite, or in another folder with --start-from this one."
            raise InputError(f"The run cannot be resumed: {cause}. {advice}") from None
