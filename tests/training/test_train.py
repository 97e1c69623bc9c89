import numpy as np
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from attention_env import InputError, load_scenario
from attention_env.cli import main
from attention_env.evaluation import score_episodes
from attention_env.training import train, train_seeds
from attention_env.training.course import Course, Source
from attention_env.training.recipe import read_recipe
from attention_env.training.rollout import Troupe
from attention_env.training.worlds import FAMILIES

TINY = {"scenes": 8, "horizon": 4, "width": 8, "validations": 1, "validation_episodes": 2, "threads": 1}


def test_training_lowers_the_error_below_that_of_alternating(tmp_path):
    history, quick = [], {"scenes": 64, "horizon": 8, "minibatch": 128, "width": 16, "validation_episodes": 8}
    train("mixed-agility", out=tmp_path, steps=6_000, report=history.append, **TINY | quick)
    assert history[-1].mse < 0.5 * history[0].mse
    assert score_episodes("mixed-agility", tmp_path, 8).mse == pytest.approx(history[-1].best_mse)
    assert history[-1].best_mse < 0.7 * score_episodes("mixed-agility", "alternating", 8).mse
    logged = EventAccumulator(str(tmp_path)).Reload().Scalars("validation/mse")
    assert logged[-1].value == pytest.approx(history[-1].mse)


def test_a_run_on_a_recording_is_interrupted_kept_safe_and_resumed_from_elsewhere(tmp_path, monkeypatch, capsys):
    def interrupt(progress):
        if progress.steps:
            raise KeyboardInterrupt

    rows = [f"{frame},{who},{frame * who},{who + frame % 7}" for frame in range(80) for who in (1, 2, 3)]
    (tmp_path / "walk.csv").write_text("\n".join(["frame,id,x,y", *rows]))
    monkeypatch.chdir(tmp_path)
    with pytest.raises(KeyboardInterrupt):
        train("walk.csv", out="run", steps=96, report=interrupt, **TINY)
    monkeypatch.chdir(tmp_path / "run")
    kept = {path: path.read_bytes() for path in (tmp_path / "run").iterdir()}
    for arguments, complaint in [
        (["occluders", "--steps", "1"], "already holds a run"),
        (["occluders", "--resume"], "another 'scenarios'"),
        (["ocluders", "--steps", "1", "--overwrite"], "did you mean 'occluders'"),
        (["occluders", "--overwrite"], "--steps or --minutes"),
        (["occluders", "--set", "widht=8"], "did you mean 'width'"),
    ]:
        with pytest.raises(SystemExit, match=complaint):
            main(["train", *arguments, "--out", "."])
    assert kept == {path: path.read_bytes() for path in (tmp_path / "run").iterdir()}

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
    (tmp_path / "alone" / "checkpoint.pt").write_bytes(b"damaged")
    with pytest.raises(InputError, match="cannot be resumed"):
        train(out=tmp_path / "alone", resume=True)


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
