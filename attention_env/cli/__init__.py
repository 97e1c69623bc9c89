"""The `attention-env` command. Each module here is one command, and imports what it needs when it runs."""

import io
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from cyclopts import App, Parameter

from attention_env import __version__
from attention_env.common.errors import in_a_line
from attention_env.common.output import printable

COMMANDS = (
    "compare",
    "list",
    "play",
    "train",
    "saliency",
    "track",
)
_INTERRUPTED = 128 + signal.SIGINT  # the exit status that shells expect


def main(arguments: Sequence[str] | None = None) -> None:
    usual = signal.signal(signal.SIGTERM, signal.default_int_handler)  # `kill` then tidies up as Ctrl-C does
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # not every console has the tables' characters
    try:
        _run(arguments)
    except KeyboardInterrupt:
        print("attention-env: interrupted", file=sys.stderr)
        sys.exit(_INTERRUPTED)
    except BrokenPipeError:  # the reader, such as `head`, has all that it wants
        sys.exit(1)
    except Exception as error:
        if sys.flags.dev_mode:  # PYTHONDEVMODE=1 asks for the traceback
            raise
        _fail(in_a_line(error))
    finally:
        signal.signal(signal.SIGTERM, usual)


def _run(arguments: Sequence[str] | None) -> None:
    app = App(
        name="attention-env",
        help="Decide where to look: simulate, compare, watch and train attention policies.",
        version=__version__,
        help_format="plaintext",  # loading the Markdown parser would take a fifth of the time
        default_parameter=Parameter(negative=()),
        suppress_keyboard_interrupt=False,
    )
    for name in COMMANDS:
        app.command(import_module(f"attention_env.cli.{name}").command, name=name)
    try:
        command, bound, _ = app.parse_args(arguments, print_error=True, exit_on_error=True)
        try:
            command(*bound.args, **bound.kwargs)
        except SystemExit as stop:
            if stop.code == _INTERRUPTED or isinstance(stop.__context__, BrokenPipeError):  # Rich exits so
                raise
            _fail(in_a_line(stop))  # a user's policy quit, so the work is not done whatever status it gave
    finally:
        _flush()
    sys.exit(0)


def _flush() -> None:
    """Here a closed pipe or a full disk can be reported. Python's own flush at exit would print a traceback."""
    try:
        print(end="", flush=True)
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise


def _fail(message: str) -> NoReturn:
    sys.exit("\n".join(map(printable, f"attention-env: {message}".split("\n"))))
