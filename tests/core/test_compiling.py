"""Compiling, caching and running without the compiler. Each needs processes of its own."""

import json
import subprocess
import sys

import numpy as np
import pytest
from support import ENVIRONMENT, make

from attention_env.envs.batch import Batch
from attention_env.numerics import kernel_cache
from attention_env.scenario import load_scenario

KERNELS = """
from attention_env.numerics.jit import entry_kernel, lazy_kernel

@lazy_kernel
def doubled(x: int) -> int:
    return 2 * x

@entry_kernel
def doubled_if_odd(x):
    return doubled(x) if x % 2 else x
"""
EPISODE = """
import json, gymnasium, attention_env
env = gymnasium.make("attention_env/Attention-v0", scenario=scenario, filter=kind)
policy, observation = attention_env.load_policy(name, env), env.reset(seed=0)[0]
errors = []
for _ in range(8):
    observation, *_, info = env.step(policy.predict(observation)[0])
    errors.append(info["mse"])
"""


def python(code, folder, **variables):
    environment = ENVIRONMENT | {"NUMBA_CACHE_DIR": str(folder)} | variables
    command = [sys.executable, "-W", "error::RuntimeWarning", "-c", code]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done


def test_a_lazy_kernel_is_compiled_when_reached_and_a_damaged_one_is_rebuilt(tmp_path):
    (tmp_path / "kernels.py").write_text(KERNELS)

    def call(number):
        done = python(f"import kernels; print(kernels.doubled_if_odd({number}))", tmp_path)
        return int(done.stdout), "compiling" in done.stderr, len(list(tmp_path.glob("*.kernel")))

    assert [call(2), call(3), call(3)] == [(2, True, 1), (6, True, 2), (6, False, 2)]
    cut, flipped = tmp_path.glob("*.kernel")
    cut.write_bytes(cut.read_bytes()[:100])
    flipped.write_bytes(flipped.read_bytes()[:900] + b"damage" + flipped.read_bytes()[906:])
    assert call(3) == (6, True, 2)


def test_the_digest_covers_a_file_that_only_supplies_constants(monkeypatch):
    from attention_env.scenario import truth
    from attention_env.world import rasteriser

    def digest():
        return kernel_cache.source_digest.__wrapped__(kernel_cache.Path(rasteriser.__file__))

    before, source = digest(), kernel_cache._source
    monkeypatch.setattr(kernel_cache, "_source", lambda path: source(path) + b"#" * path.samefile(truth.__file__))
    assert digest() != before


@pytest.mark.parametrize(
    "case",
    [("occluders", "mixture", "alternating"), ("plaza", "kalman", "lookahead"), ("handover", "kalman", "learned")],
)
def test_kernels_run_as_plain_python(case, tmp_path):
    code = f"scenario, kind, name = {case}" + EPISODE
    exec(code, compiled := {})
    plain = python(code + "print(json.dumps(errors))", tmp_path, NUMBA_DISABLE_JIT="1")
    assert json.loads(plain.stdout) == pytest.approx(compiled["errors"], rel=1e-6)


def test_outputs_of_another_shape_are_refused():
    batch = Batch(load_scenario("search"), 4, "train")
    out, scores, errors = batch.blank()
    for arrays in ((out, scores[:2], errors), (out, scores, np.zeros((4, 3))), make("plaza").batch.blank()):
        with pytest.raises(ValueError, match="outputs"):
            batch.reset(*arrays)
