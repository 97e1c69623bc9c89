"""Where the scenarios and policies that ship with the package are."""

import tomllib
from pathlib import Path

_PACKAGE = Path(__file__).parents[1]
_ROOT = _PACKAGE / "_bundled" if (_PACKAGE / "_bundled").is_dir() else _PACKAGE.parent  # a wheel, or a checkout

SCENARIOS = _ROOT / "scenarios"
POLICIES = _ROOT / "policies"
GROUPS = ("classic", "challenge", "budget")  # of scenarios


def names(folder: Path) -> list[str]:
    return sorted(path.stem for path in folder.glob("*.toml"))


def catalogue() -> dict[str, dict[str, str]]:
    """Names with their descriptions, under a heading for each group of scenarios and one for the policies."""
    sections: dict[str, dict[str, str]] = {f"{group} scenarios": {} for group in GROUPS}
    for folder in (SCENARIOS, POLICIES):
        for name in names(folder):
            keys = tomllib.loads((folder / f"{name}.toml").read_text(encoding="utf-8"))
            heading = "policies" if folder == POLICIES else f"{keys.get('group') or 'other'} scenarios"
            sections.setdefault(heading, {})[name] = keys.get("description", "")
    return sections
