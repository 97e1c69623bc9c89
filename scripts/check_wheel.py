"""Install the wheel read-only and away from the checkout, and use it.

python scripts/check_wheel.py           with no extras, on the versions of constraints.txt
python scripts/check_wheel.py --lowest  with the extras, on the lowest versions that pyproject.toml allows
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

from packaging.requirements import Requirement

ROOT = Path(__file__).resolve().parents[1]
EXTRAS = ("train", "cluster")
# These keep caches elsewhere, and so could hide a write to the installation.
UNSET = ("PYTHONPATH", "NUMBA_CACHE_DIR", "PYTHONDONTWRITEBYTECODE", "PYTHONPYCACHEPREFIX", "ORT_DISABLE_TELEMETRY")

STEP = """
import gymnasium as gym
env = gym.make("attention_env:attention_env/Attention-v0", scenario="saccades", render_mode="rgb_array")
env.reset(seed=0)
assert env.step(0)[0] in env.observation_space and env.render().any()
envs = gym.make_vec("attention_env/Attention-v0", 4, scenario="saccades")
envs.reset(seed=0)
assert envs.step(envs.action_space.sample())[0] in envs.observation_space
"""
TO_FLV = """
import av
with av.open("clip.mp4") as source, av.open("clip.flv", "w") as target:
    stream = target.add_stream_from_template(source.streams.video[0])
    for packet in source.demux(video=0):
        if packet.dts is not None:
            packet.stream = stream
            target.mux(packet)
"""
STABLE_BASELINES = """
from sb3_contrib import MaskablePPO
from stable_baselines3 import PPO
from attention_env.training import AttentionVecEnv, SetPolicy
MaskablePPO("MultiInputPolicy", AttentionVecEnv("saccades", 8), n_steps=8).learn(64)
PPO(SetPolicy, AttentionVecEnv("saccades", 8), n_steps=8).learn(64).save("model.zip")
"""
CLUSTER = """
import attention_env, distributed
local = {"protocol": "tcp", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
with distributed.LocalCluster(n_workers=1, processes=False, **local) as c:
    assert attention_env.compare("saccades", ["alternating"], episodes=2, cluster=c.scheduler_address)
"""


def lowest_versions() -> str:
    """Constraints that pin each library to its lower bound. torch, which is gigabytes, keeps its usual version."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    lines = project["dependencies"] + [line for extra in EXTRAS for line in project["optional-dependencies"][extra]]
    pins = [line for line in (ROOT / "constraints.txt").read_text().splitlines() if line.startswith("torch==")]
    for requirement in map(Requirement, lines):
        bounds = [each.version for each in requirement.specifier if each.operator == ">="]
        if not bounds:
            sys.exit(f"pyproject.toml gives {requirement.name} no lower bound.")
        if requirement.name != "torch":
            pins.append(f"{requirement.name}=={bounds[0]}")
    return "\n".join(pins)


class Installation:
    def __init__(self, folder: Path) -> None:
        self.folder, self.venv = folder, folder / "venv"
        self.environment = {name: value for name, value in os.environ.items() if name not in UNSET}
        self.environment["XDG_CACHE_HOME"] = str(folder / "cache")

    def install(self, constraints: str, extras: tuple[str, ...]) -> None:
        (self.folder / "constraints.txt").write_text(constraints)
        self.run(sys.executable, "-m", "build", "--wheel", "--outdir", self.folder, ROOT)
        self.run(sys.executable, "-m", "venv", self.venv)
        (wheel,) = self.folder.glob("*.whl")
        self.run(
            "pip", "install", "--constraint", "constraints.txt", f"{wheel}[{','.join(extras)}]" if extras else wheel
        )
        subprocess.run(["chmod", "-R", "a-w", self.venv], check=True)

    def run(self, program, *arguments, check=True):
        """A program of the installation, or any by its absolute path."""
        command = [self.venv / "bin" / program, *arguments]
        done = subprocess.run(command, cwd=self.folder, env=self.environment, capture_output=True, text=True)
        if check and done.returncode:
            sys.exit(f"{command} failed:\n{done.stdout}\n{done.stderr}")
        return done

    def command(self, line, check=True):
        return self.run("attention-env", *line.split(), check=check)

    def files(self):
        return {(path, path.lstat().st_mtime_ns) for path in self.venv.rglob("*")}


def use_the_core(installed: Installation) -> None:
    folder = installed.folder
    installed.run("python", "-c", STEP)
    rows = json.loads(installed.command("compare saccades --episodes 8 --json --out compared").stdout)["results"]
    assert min(rows, key=lambda row: row["mse"])["policy"] == "learned", rows
    assert "learned" in (folder / "compared" / "report.html").read_text(encoding="utf-8")
    walks = [f"{frame},{who},{frame * who},{9 * who + frame / 2}" for frame in range(80) for who in (1, 2, 3)]
    (folder / "walks.csv").write_text("\n".join(["frame,id,x,y", *walks]))
    installed.command("compare walks.csv --episodes 2 --policy alternating")
    installed.command("play three-straight --policy learned --record clip.mp4")
    installed.run("python", "-c", TO_FLV)
    installed.command("track clip.flv --policy learned")
    assert (folder / "clip-tracks.txt").stat().st_size


def use_the_extras(installed: Installation) -> None:
    installed.command("train saccades --steps 9 --set scenes=8 --set validation_episodes=2 --out run")
    installed.run("python", "-c", STABLE_BASELINES)
    installed.command("compare saccades --episodes 2 --policy run --policy sb3:model.zip")
    installed.run("python", "-c", CLUSTER)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--lowest", action="store_true")
    lowest = parser.parse_args().lowest
    with tempfile.TemporaryDirectory() as name:
        installed = Installation(Path(name))
        installed.install(*(lowest_versions(), EXTRAS) if lowest else ((ROOT / "constraints.txt").read_text(), ()))
        before = installed.files()  # root may write there all the same
        use_the_core(installed)
        if lowest:
            use_the_extras(installed)
        else:
            assert "pip install" in installed.command("train occluders --steps 9 --out run", check=False).stderr
        assert not list(installed.folder.glob("cache/**/.onnxruntime")), "ONNX Runtime's telemetry is on."
        changed = sorted({str(path) for path, _ in before ^ installed.files()})
        assert not changed, f"The commands wrote in the installation: {changed}"
    print(f"The wheel works on the {'lowest' if lowest else 'usual'} versions, and leaves its folder as it was.")


if __name__ == "__main__":
    main()
