"""How large a recording may be. Each limit is checked before the memory that it guards is taken."""

from attention_env.common.errors import InputError

MAX_BYTES = 500_000_000
MAX_ROWS = 10_000_000  # lines of a file, and rows once gaps are filled
MAX_COLUMNS = 1_000
MAX_CELLS = 120_000_000
MAX_FRAMES = 100_000_000  # from the first to the last, idle ones included
MAX_PRESENT = 1_024
MAX_COORDINATE = 1e12
MAX_TIME = 1e19  # holds nanoseconds since 1970


def check_limit(source: str, count: float, limit: int, what: str, fix: str = "Use a part of the recording.") -> None:
    if not count <= limit:
        raise InputError(f"{source} has {count:,.0f} {what}; the limit is {limit:,}. {fix}")
