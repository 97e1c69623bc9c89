"""Install the wheel with no extras, read-only and away from the checkout, and run its commands."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[1]

with tempfile.TemporaryDirectory() as name:
    folder = Path(name)
    programs = folder / "venv" / "bin"
    # With the usual ways to keep caches elsewhere switched off, so that they cannot hide a write to the installation.
    environment = os.environ | {"XDG_CACHE_HOME": str(folder / "cache")}
    for variable in (
        "PYTHONPATH",
        "NUMBA_CACHE_DIR",
        "PYTHONDONTWRITEBYTECODE",
        "PYTHONPYCACHEPREFIX",
        "ORT_DISABLE_TELEMETRY",
    ):
        environment.pop(variable, None)

    def run(*command, check=True):
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
        if check and done.returncode:
            sys.exit(f"{command} failed:\n{done.stderr}")
        return done

    def installed():
        return {(path, path.lstat().st_mtime_ns) for path in (folder / "venv").rglob("*")}

    run(sys.executable, "-m", "build", "--wheel", "--outdir", folder, ROOT)
    run(sys.executable, "-m", "venv", "venv")
    run(programs / "pip", "install", "--constraint", ROOT / "constraints.txt", *folder.glob("*.whl"))
    run("chmod", "-R", "a-w", "venv")
    before = installed()  # root may write there all the same

    command = programs / "attention-env"
    rows = json.loads(run(command, "compare", "saccades", "--episodes", "8", "--json").stdout)["results"]
    assert min(rows, key=lambda row: row["mse"])["policy"] == "learned", rows
    run(command, "play", "three-straight", "--policy", "learned", "--record", "clip.mp4")
    run(command, "track", "clip.mp4", "--policy", "learned")
    assert (folder / "clip-tracks.txt").stat().st_size
    assert "pip install" in run(command, "train", "occluders", "--steps", "9", "--out", "run", check=False).stderr
    assert not list(folder.glob("cache/**/.onnxruntime")), "ONNX Runtime's telemetry is on."
    changed = sorted({str(path) for path, _ in before ^ installed()})
    assert not changed, f"The commands wrote in the installation: {changed}"
    print("The wheel runs compare, play and track, leaves its folder as it was, and names the extra that train needs.")
