"""Hiding columns of the observation by name, for ablations."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from attention_env.common.errors import InputError
from attention_env.common.settings import did_you_mean
from attention_env.observer.layout import COLUMNS


def kept_columns(hide: Sequence[str]) -> dict[str, NDArray[np.float32]]:
    """For each key that loses a column, a (columns,) factor of 0 or 1.

    `"tracks.saliency"` names one column, and `"saliency"` that column of every key that has it.
    """
    kept: dict[str, NDArray[np.float32]] = {}
    places = [(key, index, column) for key, columns in COLUMNS.items() for index, column in enumerate(columns)]
    for name in [hide] if isinstance(hide, str) else hide:
        found = [(key, index) for key, index, column in places if name in (column, f"{key}.{column}")]
        if not found:
            known = dict.fromkeys(f"{key}.{column}" if "." in name else column for key, _, column in places)
            raise InputError(f"No column of the observation is named '{name}': {did_you_mean(name, list(known))}")
        for key, index in found:
            kept.setdefault(key, np.ones(len(COLUMNS[key]), np.float32))[index] = 0
    return kept


def hidden(observation: Mapping[str, Any], kept: Mapping[str, Any]) -> dict[str, Any]:
    return {key: rows * kept[key] if key in kept else rows for key, rows in observation.items()}
