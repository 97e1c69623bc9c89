"""Frozen, validated settings, read from TOML, whose errors name the file, the key and the fix."""

import difflib
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Self, get_args

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from attention_env.common.errors import InputError

LARGEST_FILE = 10_000_000  # bytes

Share = Annotated[float, Field(ge=0, le=1)]
Amount = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    def __init__(self, /, **values: Any) -> None:
        try:
            super().__init__(**values)
        except ValidationError as error:
            raise InputError("; ".join(_explain(type(self), error))) from None

    # Tells pydantic that this `__init__` adds nothing, so that nested settings report their whole key.
    __init__.__pydantic_base_init__ = True  # type: ignore[attr-defined]

    def changed(self, **changes: Any) -> Self:
        """A validated copy. A dict changes only the keys that it names: `changed(sensor={"gaze_speed": 60})`."""
        return type(self)(**_merged(self, changes))


def _merged(part: Any, change: Any) -> Any:
    """A dict changes some keys of a table, or some tables of a list, which it names by their places."""
    if isinstance(change, Mapping) and isinstance(part, Settings):
        kept = {name: getattr(part, name) for name in part.model_fields_set}
        return kept | {name: _merged(getattr(part, name, None), each) for name, each in change.items()}
    if isinstance(change, Mapping) and isinstance(part, tuple) and all(str(place).isdecimal() for place in change):
        places = {int(place): each for place, each in change.items()}
        if max(places, default=-1) >= len(part):
            raise InputError(f"[{max(places)}] cannot be changed: the list has {len(part)} entries, counted from 0.")
        return [_merged(each, places[place]) if place in places else each for place, each in enumerate(part)]
    return change


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Put the file's name before any complaint about its contents."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def read_toml(path: Path) -> dict[str, Any]:
    with naming(path):
        try:
            fits = path.stat().st_size <= LARGEST_FILE
            values = tomllib.loads(path.read_text(encoding="utf-8-sig")) if fits else {}
        except OSError as error:
            raise InputError(f"cannot be read ({error.strerror})") from None
        except UnicodeDecodeError:
            raise InputError("not UTF-8 text; save it as UTF-8") from None
        except (ValueError, RecursionError) as error:
            raise InputError(f"not valid TOML: {error}") from None
        if not fits:
            raise InputError(f"the file is larger than the limit of {LARGEST_FILE:,} bytes")
        if not values:
            raise InputError("the file is empty")
        return values


def did_you_mean(word: str, choices: list[str]) -> str:
    close = difflib.get_close_matches(word.lower(), choices, n=1)
    return f"did you mean '{close[0]}'?" if close else f"choose from {', '.join(choices)}"


def _explain(model: type[Settings], error: ValidationError) -> Iterator[str]:
    for problem in error.errors():
        *parents, last = location = problem["loc"] or ("",)
        key = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in location).lstrip(".")
        if problem["type"] == "extra_forbidden":
            yield f"unknown key '{key}': {did_you_mean(str(last), list(_model_at(model, parents).model_fields))}"
        elif problem["type"] == "missing":
            yield f"'{key}' is missing; add it"
        elif problem["type"] == "tuple_type" and isinstance(problem["input"], dict):
            yield f"'{key}' is a list of tables; write its heading as [[{last}]], or set {key}[0].KEY"
        else:
            advice = problem["msg"].removeprefix("Value error, ").replace("Input should", "it should")
            shown = "" if isinstance(problem["input"], dict) else f" = {problem['input']!r:.60}"
            yield f"'{key}'{shown}: {advice}" if key else advice


def _model_at(model: type[Settings], keys: list[int | str]) -> type[Settings]:
    for key in keys:
        if isinstance(key, str):
            kind = model.model_fields[key].annotation
            options = [kind, *get_args(kind), *(inner for outer in get_args(kind) for inner in get_args(outer))]
            model = next(option for option in options if isinstance(option, type) and issubclass(option, Settings))
    return model


def parse_assignment(text: str) -> tuple[str, Any]:
    """KEY=VALUE from a command line. The value is written as in TOML, but a word needs no quotes."""
    key, equals, value = text.partition("=")
    if not equals:
        raise InputError(f"Cannot read the setting {text!r}. Write KEY=VALUE.")
    key = key.strip().replace("-", "_")
    try:
        return key, tomllib.loads(f"value = {value}")["value"]
    except (ValueError, RecursionError):
        return key, value.strip()
