from pathlib import Path

import numpy as np
import pytest
import tomli_w
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from attention_env import InputError, load_scenario
from attention_env.cli import main
from attention_env.evaluation import score_episodes
from attention_env.training import Recipe, train, train_seeds
from attention_env.training.course import Course, Examiner, Source
from attention_env.training.recipe import read_recipe
from attention_env.training.rollout import Troupe
from attention_env.training.worlds import FAMILIES

TINY = {"scenes": 8, "horizon": 4, "width": 8, "validations": 1, "validation_episodes": 2, "threads": 1}


@pytest.fixture
def home(tmp_path, monkeypatch):
    """A user's working folder."""
    (folder := tmp_path / "client").mkdir()
    monkeypatch.chdir(folder)
    rows = [f"{frame},{who},{frame * who},{who + frame % 7}" for frame in range(80) for who in (1, 2, 3)]
    Path("walk.csv").write_text("\n".join(["frame,id,x,y", *rows]))
    Path("world.toml").write_text("frames = 20\n[[targets]]\ncount = 3\n")
    Path("mine.toml").write_text(tomli_w.dumps(TINY | {"scenarios": ["walk.csv", "world.toml"], "steps": 128}))
    return folder


def test_training_lowers_the_error_below_that_of_alternating(tmp_path):
    history, quick = [], {"scenes": 64, "horizon": 8, "minibatch": 128, "width": 16, "validation_episodes": 8}
    train("mixed-agility", out=tmp_path, steps=6_000, report=history.append, **TINY | quick)
    assert history[-1].mse < 0.5 * history[0].mse
    assert score_episodes("mixed-agility", tmp_path, 8).mse == pytest.approx(history[-1].best_mse)
    assert history[-1].best_mse < 0.7 * score_episodes("mixed-agility", "alternating", 8).mse
    logged = EventAccumulator(str(tmp_path)).Reload().Scalars("validation/mse")
    assert logged[-1].value == pytest.approx(history[-1].mse)


def test_a_run_on_a_recording_is_interrupted_kept_safe_and_resumed_from_elsewhere(home, monkeypatch, capsys):
    def interrupt(progress):
        if progress.steps:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train("walk.csv", out="run", steps=96, report=interrupt, **TINY)
    monkeypatch.chdir(home / "run")
    kept = {path: path.read_bytes() for path in (home / "run").iterdir()}
    for arguments, complaint in [
        (["occluders", "--steps", "1"], "already holds a run"),
        (["occluders", "--resume"], "another 'scenarios'"),
        (["ocluders", "--steps", "1", "--overwrite"], "did you mean 'occluders'"),
        (["random-turn", "--steps", "1", "--overwrite"], "did you mean 'random-turns'"),
        (["occluders", "--steps", "1", "--overwrite", "--set", "hide=overlab"], "did you mean 'overlap'"),
        (["occluders", "--overwrite"], "--steps or --minutes"),
        (["occluders", "--steps", "1", "--overwrite", "--start-from", "."], "policy that it starts from"),
        (["plaza", "--steps", "1", "--overwrite", "--set", "horizon=1024", "--set", "scenes=9999"], "limit is 8"),
        (["--resume", "--steps", "16"], "already past"),
        (["occluders", "--set", "widht=8"], "did you mean 'width'"),
    ]:
        with pytest.raises(SystemExit, match=complaint):
            main(["train", *arguments, "--out", "."])
    assert kept == {path: path.read_bytes() for path in (home / "run").iterdir()}

    with pytest.raises(SystemExit, check=lambda stop: not stop.code):
        main(["train", "--out", ".", "--resume"])
    shown = capsys.readouterr()
    assert [int(line.split()[0]) for line in shown.err.splitlines()] == [32, 96]
    assert "of the best baseline's" in shown.out


def test_a_run_from_the_shipped_policy_is_never_worse_than_it(tmp_path):
    result = train("two-crossing", out=tmp_path, start_from="learned", steps=200, learning_rate=1.0, **TINY)
    assert result.best_mse <= score_episodes("two-crossing", "learned", 2).mse * 1.0001


def test_a_seed_gives_the_same_file_alone_and_among_others(tmp_path):
    settings = TINY | {"steps": 64, "changes": {"action": "point", "frames": 12}}
    train("random-linear", out=tmp_path / "alone", seed=1, **settings)
    folders = [folder for folder, _ in train_seeds("random-linear", seeds=[0, 1], out=tmp_path, **settings)]
    alone, first, second = ((folder / "policy.onnx").read_bytes() for folder in (tmp_path / "alone", *folders))
    assert alone == second != first


@pytest.fixture
def seeds(home):
    """Trains, and gives each seed's policy or the message of its failure."""

    def run(out, seeds=(0, 1), recipe="mine.toml", **options):
        outcomes = sorted(train_seeds(seeds=seeds, out=out, recipe=recipe, **options))
        return [getattr(outcome, "message", 0) or (folder / "policy.onnx").read_bytes() for folder, outcome in outcomes]

    return run


def test_a_cluster_gives_the_serial_files_though_a_worker_is_killed(seeds, failing_cluster):
    address = failing_cluster("*/recipe.toml")
    first, second = seeds("far", cluster=address, steps=256)
    assert [first, second] == seeds("here", steps=256)
    assert first != second
    longer = {"resume": True, "steps": 384}
    assert seeds("far", cluster=address, **longer) == seeds("here", **longer)


def test_seeds_resume_with_one_recipe_and_fail_alone(seeds):
    whole = seeds("whole", (0, 1, 2))
    seeds("part")
    Path("part/seed-0/checkpoint.pt").write_bytes(b"damaged")
    first, *rest = seeds("part", (0, 1, 2), recipe=None, resume=True)
    assert "checkpoint.pt is damaged" in first
    assert rest == whole[1:]
    with pytest.raises(SystemExit, match=r"seed-0 failed"):
        main(["train", "--out", "part", "--seed", "0", "--seed", "1", "--resume"])


def test_a_seed_is_never_reused_after_a_change(seeds):
    seeds("out", [0])
    for file, old, new in [("walk.csv", "79,3,237", "79,3,236"), ("world.toml", "count = 3", "count = 4")]:
        Path(file).write_text(Path(file).read_text().replace(old, new))
        assert f"'{Path(file).stem}' changed after it began" in seeds("out", [0], resume=True)[0]
    Path("mine.toml").write_text(Path("mine.toml").read_text().replace("width = 8", ""))
    with pytest.raises(InputError, match="another 'width'"):
        seeds("out", [0], resume=True)


def test_an_interrupted_last_validation_is_made_up_for(tmp_path, monkeypatch):
    def mark(examiner, model):
        if (tmp_path / "policy.onnx").exists():
            raise KeyboardInterrupt
        return usual(examiner, model)

    usual = Examiner.mark
    with monkeypatch.context() as patch:
        patch.setattr(Examiner, "mark", mark)
        with pytest.raises(KeyboardInterrupt):
            train("three-straight", out=tmp_path, steps=32, **TINY)
    assert train(out=tmp_path, resume=True).validations == 2


def test_a_flag_adds_to_the_recipes_changes():
    recipe = Recipe(changes={"frames": 9, "sensor": {"noise": 1}}).overridden({"changes": {"sensor": {"reach": 2}}})
    assert recipe.changes == {"frames": 9, "sensor": {"noise": 1, "reach": 2}}


@pytest.mark.parametrize("scenario", ["occluders", "plaza"])
def test_the_slots_errors_add_up_to_the_scored_error(scenario):
    generator = np.random.default_rng(0)
    troupe = Troupe(Source(load_scenario(scenario, frames=400), {}), 8, generator)
    ours, scored = [], []
    for _ in range(40):
        costs, _ = troupe.step(generator.integers(troupe.spec.slots, size=troupe.size))
        ours.append(float(costs[-1].sum()))
        scored.append(troupe.scores["squared_error"][-1])
    assert np.median(np.abs(np.subtract(ours, scored))) < 1e-2
    assert sum(ours) == pytest.approx(sum(scored), rel=0.02)  # a false track that has just ended is missed
    assert torch.isfinite(troupe.hindsight()).all()


def test_the_shipped_recipe_trains_on_valid_random_worlds_alone():
    course, generator = Course.of(read_recipe("learned")), np.random.default_rng(0)
    assert {source.origin for source in course.sources} == set(FAMILIES)
    for family in FAMILIES.values():
        worlds = [family.draw(generator) for _ in range(30)]
        assert {world.spec.slots for world in worlds} == {family.slots}
        assert len({world.scene.width for world in worlds}) > 1
