"""Changes to a scenario, as they are typed on the command line."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from attention_env.common.errors import InputError
from attention_env.common.settings import Settings, did_you_mean, parse_assignment
from attention_env.scenario.model import Scenario


def parse_changes(
    assignments: Iterable[str], given: Mapping[str, Any], kind: type[Settings] = Scenario
) -> dict[str, Any]:
    """What `load_scenario` takes, from texts such as `targets[0].speed=[1, 2]` and the `given` values but None."""
    changes: dict[str, Any] = {}
    for key, value in [*map(parse_assignment, assignments), *(pair for pair in given.items() if pair[1] is not None)]:
        *parents, last = parts = re.split(r"[.\[]", key.replace("]", ""))
        if parts[0] not in kind.model_fields:
            raise InputError(f"unknown key '{key}': {did_you_mean(parts[0], list(kind.model_fields))}")
        table = changes
        for parent in parents:
            if not isinstance(table := table.setdefault(parent, {}), dict):
                raise InputError(f"'{key}' is part of '{parent}', which is also set as a whole. Set one or the other.")
        table[last] = value
    return changes
