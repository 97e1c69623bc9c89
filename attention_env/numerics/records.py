"""Named records: arrays that NumPy reads as `tracks["radius"]`, and kernels as `track.radius`."""

from collections.abc import Iterator
from inspect import get_annotations
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Protocol, TypeVar, get_args, get_type_hints

import numba
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
# A field that holds a place in an array. Stored unsigned, it spares each use Numba's test for a negative index.
Index = Annotated[int, np.uint32]
Item = TypeVar("Item")

_NUMBERS = {float: np.float64, int: np.int64, bool: np.bool_, Index: np.uint32}


class Rows(Protocol[Item]):
    """A one-dimensional array of records, as a kernel sees it."""

    def __getitem__(self, index: int) -> Item: ...
    def __setitem__(self, index: int, item: Item) -> None: ...
    def __iter__(self) -> Iterator[Item]: ...
    def __len__(self) -> int: ...


class _PythonRecord(np.void):  # type: ignore[misc]
    """Under `NUMBA_DISABLE_JIT=1` kernels run as Python, and still read fields as attributes."""

    def __getattribute__(self, name: str) -> Any:
        if name in super().__getattribute__("dtype").fields:
            return self[name]
        return super().__getattribute__(name)

    def __setattr__(self, name: str, value: Any) -> None:
        self[name] = value


def record_dtype(fields: dict[str, Any]) -> np.dtype[np.void]:
    dtype = np.dtype(list(fields.items()), align=True)
    return np.dtype((_PythonRecord, dtype)) if numba.config.DISABLE_JIT else dtype


class Record:
    """Subclasses list typed fields. They are never instantiated: `zeros` makes a NumPy array of such records."""

    dtype: ClassVar[np.dtype[np.void]]
    _fields: ClassVar[dict[str, Any]] = {}

    def __init_subclass__(cls) -> None:
        cls._fields = cls._fields | {name: cls._stored(kind) for name, kind in get_annotations(cls).items()}
        cls.dtype = record_dtype(cls._fields)

    @classmethod
    def _stored(cls, kind: Any) -> Any:
        return _NUMBERS.get(kind, kind)

    @classmethod
    def zeros(cls, *shape: int) -> Any:
        return np.zeros(shape, cls.dtype)

    @classmethod
    def one(cls, **fields: Any) -> Any:
        """An array of one record, which is how settings reach a kernel."""
        records = cls.zeros(1)
        for name, value in fields.items():
            records[name] = value
        return records


class SettingsRecord(Record):
    """`class CameraParams(SettingsRecord, of=Camera)` has every number and range of `Camera`, beside its own fields."""

    def __init_subclass__(cls, of: type | None = None) -> None:
        if of:
            stored = {name: _stored_setting(hint) for name, hint in get_type_hints(of).items()}
            cls._fields = cls._fields | {name: kind for name, kind in stored.items() if kind is not None}
        super().__init_subclass__()

    @classmethod
    def from_settings(cls, settings: Any, **fields: Any) -> Any:
        """(1,) records. `fields` fill the record's own fields, and replace settings. One that is unset stays 0."""
        given = {name: value for name, value in settings if name in cls._fields and value is not None}
        return cls.one(**given | fields)

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...


def _stored_setting(hint: Any) -> Any:
    """How a number or a named tuple of numbers is stored, optional or not. None for any other setting."""
    kind = get_args(hint)[0] if type(None) in get_args(hint) else hint
    if isinstance(kind, type) and issubclass(kind, tuple) and hasattr(kind, "_fields"):
        return record_dtype({name: _NUMBERS[part] for name, part in get_annotations(kind).items()})
    return _NUMBERS.get(kind)
