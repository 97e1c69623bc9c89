"""Numbers that may be drawn afresh each episode."""

import math
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any, NamedTuple

from pydantic import GetCoreSchemaHandler
from pydantic_core import CoreSchema, core_schema

_FORMS = "write a number, a range as [low, high], or a log-uniform range as { log = [low, high] }"


class Span(NamedTuple):
    """A fixed number when `low` equals `high`, else a uniform or log-uniform range."""

    low: float
    high: float
    log: bool = False

    @property
    def mean(self) -> float:
        if self.log and self.low < self.high:
            return (self.high - self.low) / math.log(self.high / self.low)
        return (self.low + self.high) / 2

    @property
    def mean_square(self) -> float:
        if self.log:
            return self.mean * (self.low + self.high) / 2
        return (self.low**2 + self.low * self.high + self.high**2) / 3


def fixed(value: float) -> Span:
    return Span(value, value)


class Within:
    """Annotates a `Span` field: reads its written forms and holds both ends to these limits."""

    def __init__(self, least: float, most: float, *, whole: bool = False) -> None:
        self.least, self.most, self.whole = least, most, whole

    def __get_pydantic_core_schema__(self, source: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        writer = core_schema.plain_serializer_function_ser_schema(_written)
        return core_schema.no_info_plain_validator_function(self._read, serialization=writer)

    def _read(self, value: Any) -> Span:
        log = False
        if isinstance(value, Span):
            value, log = value[:2], value.log
        elif isinstance(value, Mapping) and list(value) == ["log"]:
            value, log = value["log"], True
        ends = list(value) if isinstance(value, Sequence) else [value, value]
        if len(ends) != 2 or any(isinstance(end, bool) or not isinstance(end, Real) for end in ends):
            raise ValueError(_FORMS)
        if not all(self.least <= end <= self.most for end in ends):
            raise ValueError(f"keep it between {self.least:,} and {self.most:,}")
        low, high = map(float, ends)
        if low > high:
            raise ValueError("put the lower end first")
        if log and low <= 0:
            raise ValueError("a log-uniform range must start above 0")
        if self.whole and not (low.is_integer() and high.is_integer()):
            raise ValueError("use whole numbers")
        return Span(low, high, log)


def _written(span: Span) -> Any:
    if span.low == span.high:
        return span.low
    return {"log": [span.low, span.high]} if span.log else [span.low, span.high]
