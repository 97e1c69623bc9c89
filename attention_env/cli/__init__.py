"""The `attention-env` command. Each module here is one command, and imports what it needs when it runs."""

import sys
from collections.abc import Sequence
from importlib import import_module
from signal import SIGINT

from cyclopts import App, Parameter

from attention_env import __version__
from attention_env.errors import InputError, in_a_line, place_in_users_code
from attention_env.output import printable

COMMANDS = (
    "compare",
    "list",
    "play",
    "train",
    "saliency",
    "track",
)


def main(arguments: Sequence[str] | None = None) -> None:
    app = App(
        name="attention-env",
        help="Decide where to look: simulate, compare, watch and train attention policies.",
        version=__version__,
        default_parameter=Parameter(negative=()),
        suppress_keyboard_interrupt=False,
    )
    for name in COMMANDS:
        app.command(import_module(f"attention_env.cli.{name}").command, name=name)
    try:
        app(arguments)
    except KeyboardInterrupt:
        print("attention-env: interrupted", file=sys.stderr)
        sys.exit(128 + SIGINT)
    except (InputError, OSError) as error:
        _fail(str(error))
    except (Exception, SystemExit) as error:
        if not place_in_users_code(error):
            raise  # an ordinary exit, or a fault of ours that a traceback helps to report
        _fail(in_a_line(error))


def _fail(message: str) -> None:
    sys.exit("\n".join(map(printable, f"attention-env: {message}".split("\n"))))
