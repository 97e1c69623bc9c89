"""Where the scenarios and policies that ship with the package are."""

from pathlib import Path

_PACKAGE = Path(__file__).parent
_ROOT = _PACKAGE / "_bundled" if (_PACKAGE / "_bundled").is_dir() else _PACKAGE.parent  # a wheel, or a checkout

SCENARIOS = _ROOT / "scenarios"
POLICIES = _ROOT / "policies"


def names(folder: Path) -> list[str]:
    return sorted(path.stem for path in folder.glob("*.toml"))
