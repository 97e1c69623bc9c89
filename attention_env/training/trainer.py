"""One training run: the loop, validation, and the files in its folder."""

import io
import math
import time
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from statistics import geometric_mean

import numpy as np
import torch
from torch.utils.tensorboard.writer import SummaryWriter

from attention_env.common.errors import InputError
from attention_env.common.output import replacing
from attention_env.common.settings import naming
from attention_env.evaluation import score_episodes
from attention_env.policies import BASELINES
from attention_env.policies.features import VERSION
from attention_env.policies.trained import POLICY_FILE, OnnxPolicy
from attention_env.scenario import Scenario
from attention_env.training.exporting import read_network, serialise
from attention_env.training.network import SetNetwork
from attention_env.training.ppo import Learner
from attention_env.training.recipe import ResolvedRecipe
from attention_env.training.rollout import RolloutEnv

RECIPE_FILE, CHECKPOINT_FILE, _LOG_FILES = "recipe.toml", "checkpoint.pt", "events.out.tfevents.*"
CHECKPOINT_FORMAT = 2  # in 1, the features are the first version's, and the digests of the inputs cannot be checked
_SAVE_EVERY = 20  # s: the most that a kill loses
_CRITIC_WARM_UP = 4  # rollouts in which a trained network is left alone, while the new critic catches up
_LEAST_MSE = 1e-12  # px²: a geometric mean cannot take a zero


@dataclass(frozen=True)
class Progress:
    """Errors are in px² on the validation split, as geometric means over the scenarios.

    Each is the scenario's objective, so it includes any weights and the cost of looks.
    """

    steps: int = 0
    seconds: float = 0.0
    done: float = 0.0  # from 0 to 1
    mse: float = math.inf  # at the latest validation
    best_mse: float = math.inf  # of the policy that is kept
    baseline_mse: float = math.nan  # of the best baseline
    validations: int = 0
    validated_steps: int = -1  # at the latest of them
    measure: str = "MSE"  # or "objective", if a scenario has weights or a price


Reporter = Callable[[Progress], None]


class Validator:
    """Scores policies on the validation split. Its lists have each scenario's objective."""

    def __init__(self, scenarios: list[Scenario], episodes: int) -> None:
        self.scenarios, self.episodes = scenarios, episodes
        plain = not any(each.spec.weighted or each.spec.look_cost is not None for each in scenarios)
        self.measure = "MSE" if plain else "objective"
        self.best_baselines = [min(self._objective(scenario, name) for name in BASELINES) for scenario in scenarios]

    def score(self, model: bytes) -> list[float]:
        return [self._objective(scenario, OnnxPolicy("", scenario.spec, model)) for scenario in self.scenarios]

    def _objective(self, scenario: Scenario, policy: str | OnnxPolicy) -> float:
        return max(score_episodes(scenario, policy, self.episodes, split="validation").objective, _LEAST_MSE)


class Trainer:
    """Making one checks all that can be checked. Nothing is written until `run`."""

    def __init__(self, resolved: ResolvedRecipe, folder: Path, *, resume: bool, threads: int) -> None:
        self._began = self._saved = time.monotonic()
        recipe = self.recipe = resolved.recipe
        self.resolved, self.folder, self.threads, self.progress = resolved, folder, threads, Progress()
        self.learner = self._new_learner(VERSION)
        self._resumes = resume and (folder / CHECKPOINT_FILE).exists()
        if self._resumes:
            self._load_checkpoint()
        self.validator = Validator(resolved.validation_scenarios, recipe.validation_episodes)
        if self._resumes:
            self._rescore_kept_policy()
        generator = np.random.default_rng([recipe.seed, self.progress.steps])
        self.envs = [RolloutEnv(sampler, recipe.scenes, generator.spawn(1)[0]) for sampler in resolved.samplers]

    def run(self, report: Reporter) -> Progress:
        write_run(self.folder, {RECIPE_FILE: self.resolved.toml.encode()}, afresh=not self._resumes)
        # Purging voids what a killed run logged after its last checkpoint.
        with SummaryWriter(self.folder, purge_step=self.progress.steps + 1) as self._writer:
            try:
                self._learn(report)
            except KeyboardInterrupt:
                self._save_checkpoint()
                raise
        return self.progress

    def _new_learner(self, version: int) -> Learner:
        recipe = self.recipe
        torch.manual_seed(recipe.seed)
        if not self.resolved.start_model:
            return Learner(SetNetwork(recipe.width, recipe.shortlist, recipe.hide, version), recipe, self.threads)
        network = read_network(self.resolved.start_model, shortlist=recipe.shortlist, hide=recipe.hide)
        return Learner(network.upgraded() if network.version < version else network, recipe, self.threads)

    def _learn(self, report: Reporter) -> None:
        rollout_steps = self.recipe.horizon * sum(env.size for env in self.envs)
        self._advance(0)
        stopped_in_last_validation = self.progress.done == 1 and self.progress.validated_steps < self.progress.steps
        if stopped_in_last_validation or not self.progress.validations:
            self._validate()
        report(self.progress)
        while (before := self.progress).done < 1:
            warming_up = bool(self.resolved.start_model) and before.steps < _CRITIC_WARM_UP * rollout_steps
            metrics = self.learner.iterate(self.envs, before.done, critic_only=warming_up)
            self._advance(rollout_steps)
            self._log("train", metrics)
            if int(self.progress.done * self.recipe.validations) > int(before.done * self.recipe.validations):
                self._validate()
            elif time.monotonic() - self._saved > _SAVE_EVERY:
                self._save_checkpoint()
            report(self.progress)

    def _advance(self, steps: int) -> None:
        steps, seconds, recipe = self.progress.steps + steps, time.monotonic() - self._began, self.recipe
        done = max(steps / (recipe.steps or math.inf), seconds / 60 / (recipe.minutes or math.inf))
        self.progress = replace(self.progress, steps=steps, seconds=seconds, done=min(done, 1.0))

    def _validate(self) -> None:
        progress, validator = self.progress, self.validator
        model = serialise(self.learner.network, seed=self.recipe.seed, steps=progress.steps)
        errors = validator.score(model)
        mse, baseline_mse = geometric_mean(errors), geometric_mean(validator.best_baselines)
        if mse < progress.best_mse:
            _write(self.folder / POLICY_FILE, model)
        self.progress = replace(
            progress,
            mse=mse,
            best_mse=min(mse, progress.best_mse),
            baseline_mse=baseline_mse,
            measure=validator.measure,
            validations=progress.validations + 1,
            validated_steps=progress.steps,
        )
        self._log("validation", {"mse": mse, "best_baseline": baseline_mse, "ratio": mse / baseline_mse})
        by_scenario = zip(validator.scenarios, errors, validator.best_baselines, strict=True)
        self._log("ratio", {scenario.name: error / best for scenario, error, best in by_scenario})
        self._save_checkpoint()

    def _log(self, group: str, metrics: Mapping[str, float]) -> None:
        for name, value in metrics.items():
            self._writer.add_scalar(f"{group}/{name}", value, self.progress.steps)

    def _save_checkpoint(self) -> None:
        self._writer.flush()
        saved = {name: part.state_dict() for name, part in self.learner.stateful_parts().items()}
        saved |= {"format": CHECKPOINT_FORMAT, "progress": asdict(self.progress), "inputs": self.resolved.digests}
        torch.save(
            saved | {"bounds": self.recipe.bounds, "version": self.learner.network.version}, content := io.BytesIO()
        )
        _write(self.folder / CHECKPOINT_FILE, content.getvalue())
        self._saved = time.monotonic()

    def _load_checkpoint(self) -> None:
        try:
            saved = torch.load(self.folder / CHECKPOINT_FILE, "cpu", weights_only=True)
            if saved["format"] not in (1, CHECKPOINT_FORMAT):
                raise InputError(f"its checkpoint's format is {saved['format']}, not 1 or {CHECKPOINT_FORMAT}")
            changed = [name for name, digest in self.resolved.digests.items() if saved["inputs"].get(name) != digest]
            if changed and saved["format"] != 1:
                raise InputError(f"{', '.join(changed)} changed after it began")
            self.learner = self._new_learner(saved.get("version", 1))  # a run keeps the features that it began with
            for name, part in self.learner.stateful_parts().items():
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

    def _rescore_kept_policy(self) -> None:
        """The checkpoint's figures may come from another version, and would then let a worse policy replace it."""
        if (kept := self.folder / POLICY_FILE).exists():
            with naming(kept):
                best_mse = geometric_mean(self.validator.score(kept.read_bytes()))
            baseline_mse = geometric_mean(self.validator.best_baselines)
            self.progress = replace(
                self.progress, best_mse=best_mse, baseline_mse=baseline_mse, measure=self.validator.measure
            )
        else:
            self.progress = replace(self.progress, best_mse=math.inf, validated_steps=-1)


def run_files(folder: Path) -> list[Path]:
    """Those that training writes, in that order. Anything else in the folder is left alone."""
    return [path for name in (RECIPE_FILE, _LOG_FILES, POLICY_FILE, CHECKPOINT_FILE) for path in folder.glob(name)]


def read_run(folder: Path) -> dict[str, bytes]:
    return {path.name: path.read_bytes() for path in run_files(folder)}


def write_run(folder: Path, files: Mapping[str, bytes], *, afresh: bool) -> None:
    """The checkpoint is the first to go and the last to come, so a kill never leaves it among another run's files."""
    if afresh:
        for path in reversed(run_files(folder)):
            path.unlink()
    for name, content in files.items():
        _write(folder / Path(name).name, content)


def _write(path: Path, content: bytes) -> None:
    with replacing(path) as partial:
        partial.write_bytes(content)
