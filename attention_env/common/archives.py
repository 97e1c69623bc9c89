"""What is saved for analysis: versioned .npz files that hold arrays and no pickle, and strict JSON."""

import json
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from attention_env.common.errors import InputError
from attention_env.common.output import replacing

FORMAT = 1


def write_archive(path: Path, kind: str, arrays: dict[str, Any], *, overwrite: bool = True) -> None:
    with replacing(path, overwrite=overwrite) as partial, partial.open("wb") as file:
        np.savez(file, format=FORMAT, kind=kind, **arrays)


def read_archive(path: Path, kind: str) -> dict[str, NDArray[Any]]:
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            arrays = dict(archive)
    except (OSError, ValueError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path} cannot be read as a saved {kind} ({error}).") from None
    if str(arrays.pop("kind", None)) != kind:
        raise InputError(f"{path} is not a saved {kind}.")
    if (found := str(arrays.pop("format", None))) != str(FORMAT):
        raise InputError(f"{path} has format {found}, and this version reads {FORMAT}. Upgrade attention-env.")
    return arrays


def jsonable(keys: Any) -> Any:
    """As strict JSON holds it: lists for tuples, and "inf" for an unlimited value."""
    text = json.dumps(
        keys, default=lambda value: value.model_dump(exclude_unset=True) if hasattr(value, "model_dump") else str(value)
    )
    return json.loads(text, parse_constant=lambda _: "inf")
