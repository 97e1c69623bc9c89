"""Which task an episode's first observation came from.

The observation does not show the kind of action or the filter's model, so a policy could not otherwise tell that it
was handed one from another task.
"""

import weakref
from collections.abc import Mapping
from typing import Any

from attention_env.scenario import Spec

_specs: dict[int, Spec] = {}  # by the identity of the `gaze` array, for as long as that lives


def note_spec(observation: Mapping[str, Any], spec: Spec) -> None:
    gaze = observation["gaze"]
    _specs[id(gaze)] = spec
    weakref.finalize(gaze, _specs.pop, id(gaze), None)


def noted_spec(gaze: Any) -> Spec | None:
    return _specs.get(id(gaze))
