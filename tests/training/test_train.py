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
from attention_env.training.random_worlds import FAMILIES
from attention_env.training.recipe import ResolvedRecipe, read_recipe
from attention_env.training.trainer import Validator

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
    train("mixed-agility", out=tmp_path, steps=16_000, report=history.append, **TINY | quick)
    assert history[-1].mse < 0.95 * history[0].mse
    assert score_episodes("mixed-agility", tmp_path, 8).mse == pytest.approx(history[-1].best_mse)
    assert history[-1].best_mse < 0.7 * score_episodes("mixed-agility", "alternating", 8).mse
    logged = EventAccumulator(str(tmp_path)).Reload().Scalars("validation/mse")
    assert logged[-1].value == pytest.approx(history[-1].mse)


VIP = """
frames = 100
warmup = 20
reward = "weighted"
targets = [{ count = 2, colour = "red", process_noise = 0.1 }, { count = 10, colour = "blue", process_noise = 0.1 }]
score = { relevance = { red = 20 } }
"""
QUICK = TINY | {"scenes": 64, "horizon": 8, "minibatch": 128, "width": 16, "validation_episodes": 8, "steps": 16_000}


def test_training_lowers_the_weighted_error_where_that_is_the_aim(tmp_path):
    (vip := tmp_path / "vip.toml").write_text(VIP)
    kept = train(vip, out=tmp_path / "weighted", **QUICK)
    train(vip, out=tmp_path / "plain", changes={"reward": "mse"}, **QUICK)
    weighted = score_episodes(vip, tmp_path / "weighted", 8)
    plain = score_episodes(load_scenario(vip, reward="mse"), tmp_path / "plain", 8)
    assert (kept.measure, kept.best_mse) == ("objective", pytest.approx(weighted.objective))
    assert weighted.objective < 0.8 * plain.weighted_error.sum() / plain.weight.sum()
    assert weighted.mse > plain.mse


def test_several_sensors_learn_when_to_rest(tmp_path):
    changes, history = {"sensor": {"count": 2}, "frames": 80}, []
    train("thrift", out=tmp_path, changes=changes, report=history.append, **QUICK)
    sums = score_episodes(load_scenario("thrift", **changes), tmp_path, 8)
    assert history[-1].best_mse == pytest.approx(sums.objective)
    assert sums.objective < 0.9 * history[0].mse
    assert 0.1 < sums.looks.sum() / sums.frames.sum() < 1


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
        (["--resume", "--device", "cuda:99"], "no device 'cuda:99'"),
        (["occluders", "--set", "widht=8"], "did you mean 'width'"),
    ]:
        with pytest.raises(SystemExit, match=complaint):
            main(["train", *arguments, "--out", "."])
    assert kept == {path: path.read_bytes() for path in (home / "run").iterdir()}

    with pytest.raises(SystemExit, check=lambda stop: not stop.code):
        main(["train", "--out", ".", "--resume", "--device", "auto"])
    shown = capsys.readouterr()
    assert [int(line.split()[0]) for line in shown.err.splitlines()] == [32, 96]
    assert "of the best baseline's" in shown.out


def test_a_run_from_the_shipped_policy_is_never_worse_than_it(tmp_path):
    result = train("two-crossing", out=tmp_path, start_from="learned", steps=200, learning_rate=1.0, **TINY)
    assert result.best_mse <= score_episodes("two-crossing", "learned", 2).mse * 1.0001


def test_a_seed_gives_the_same_file_alone_on_three_threads_and_among_others(tmp_path):
    settings = TINY | {"steps": 640, "changes": {"action": "point", "frames": 12}}
    families = ["random-linear", "random-prices"]
    train(families, out=tmp_path / "alone", seed=1, **settings | {"threads": 3})
    folders = [folder for folder, _ in train_seeds(families, seeds=[0, 1], out=tmp_path, **settings)]
    alone, first, second = ((folder / "policy.onnx").read_bytes() for folder in (tmp_path / "alone", *folders))
    assert alone == second != first


@pytest.fixture
def seeds(home):
    """Trains, and gives each seed's policy or the message of its failure."""

    def run(out, seeds=(0, 1), recipe="mine.toml", **options):
        outcomes = sorted(train_seeds(seeds=seeds, out=out, recipe=recipe, **options))
        return [getattr(outcome, "message", 0) or (folder / "policy.onnx").read_bytes() for folder, outcome in outcomes]

    return run


def test_seeds_report_each_rollout(seeds):
    reports = []
    seeds("out", report=lambda folder, progress: reports.append((folder.name, progress.steps)))
    assert sorted(reports) == [(f"seed-{seed}", steps) for seed in (0, 1) for steps in (0, 64, 128)]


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
    Path("mine.toml").write_text(Path("mine.toml").read_text().replace("width = 8", "width = 16"))
    with pytest.raises(InputError, match="another 'width'"):
        seeds("out", [0], resume=True)


def test_a_run_keeps_the_defaults_that_it_began_with(seeds):
    seeds("out", [0], minibatch=512, discount=0.95)
    assert isinstance(seeds("out", [0], resume=True, steps=256)[0], bytes)
    assert read_recipe("out/seed-0/recipe.toml").minibatch == 512


def test_a_scene_with_no_tracks_and_no_cells_never_draws_a_rest(tmp_path):
    (world := tmp_path / "sparse.toml").write_text("[[targets]]\ncount = 2\npresent_chance = 0.2\nbirth_chance = 0.05")
    changes = {"sensor": {"labelled": False}, "score": {"look_cost": 5}, "frames": 20}
    assert train(world, out=tmp_path / "run", changes=changes, steps=256, minibatch=1, **TINY).steps == 256


def test_an_interrupted_last_validation_is_made_up_for(tmp_path, monkeypatch):
    def score(validator, model):
        if (tmp_path / "policy.onnx").exists():
            raise KeyboardInterrupt
        return usual(validator, model)

    usual = Validator.score
    with monkeypatch.context() as patch:
        patch.setattr(Validator, "score", score)
        with pytest.raises(KeyboardInterrupt):
            train("three-straight", out=tmp_path, steps=32, **TINY)
    assert train(out=tmp_path, resume=True).validations == 2


def test_a_flag_adds_to_the_recipes_changes():
    recipe = Recipe(changes={"frames": 9, "sensor": {"noise": 1}}).overridden({"changes": {"sensor": {"reach": 2}}})
    assert recipe.changes == {"frames": 9, "sensor": {"noise": 1, "reach": 2}}


@pytest.mark.parametrize("second", [{}, {"overwrite": True}, {"resume": True}])
def test_a_second_run_into_the_same_folder_is_refused(tmp_path, second):
    settings, refusals = TINY | {"out": tmp_path / "seed-0", "steps": 32}, []

    def intrude(progress):
        with pytest.raises(InputError, match=r"Another run|already holds") as refusal:
            train("three-straight", **settings | second)
        with pytest.raises(InputError, match=r"Another run|already holds"):
            list(train_seeds("three-straight", seeds=[0], **settings | second | {"out": tmp_path}))
        refusals.append(refusal)

    result = train("three-straight", report=intrude, **settings)
    assert refusals
    assert score_episodes("three-straight", tmp_path / "seed-0", 2).mse == pytest.approx(result.best_mse)


def test_a_run_that_ended_while_another_was_starting_is_kept(tmp_path, monkeypatch):
    def slowly(recipe):
        monkeypatch.undo()
        train("two-crossing", out=tmp_path, steps=32, **TINY)
        return ResolvedRecipe.of(recipe)

    monkeypatch.setattr(ResolvedRecipe, "of", slowly)
    with pytest.raises(InputError, match="already holds a run"):
        train("three-straight", out=tmp_path, steps=32, **TINY)
    assert read_recipe(tmp_path / "recipe.toml").scenarios == ("two-crossing",)


def test_a_change_that_suits_only_some_random_worlds_is_refused_and_makes_no_folder(tmp_path):
    with pytest.raises(InputError, match="slots"):
        train("random-turns", out=tmp_path / "run", steps=32, changes={"slots": 13}, **TINY)
    assert not any(tmp_path.iterdir())


def test_resuming_judges_the_kept_policy_afresh(tmp_path):
    kept = train("three-straight", out=tmp_path, steps=32, **TINY).best_mse
    saved = torch.load(tmp_path / "checkpoint.pt")
    saved["progress"]["best_mse"] *= 10
    torch.save(saved, tmp_path / "checkpoint.pt")
    assert train(out=tmp_path, resume=True).best_mse == kept


def test_the_shipped_recipe_trains_on_valid_random_worlds_alone():
    resolved, generator = ResolvedRecipe.of(read_recipe("learned")), np.random.default_rng(0)
    assert {sampler.origin for sampler in resolved.samplers} == set(FAMILIES)
    for family in FAMILIES.values():
        worlds = [family.sample(generator, varied=True) for _ in range(30)]
        assert {world.spec.slots for world in worlds} == {family.slots}
        assert len({world.scene.width for world in worlds}) > 1
