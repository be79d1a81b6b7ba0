"""The `towline` command. Each command imports what it needs when it runs, so that the others start fast."""

import os
import sys

from cyclopts import App, CycloptsError

from towline.errors import BadSetup, Problem

COMMANDS = {
    "init": "setting_up:init",
    "doctor": "setting_up:doctor",
    "labels": "setting_up:labels",
    "demo": "rehearsing:demo",
    "run": "daemon:run",
    "solve": "daemon:solve",
    "status": "watching:status",
    "show": "watching:show",
    "logs": "watching:logs",
    "stand-in": "rehearsing:stand_in",
}


def build() -> App:
    app = App(name="towline", help="Takes an issue to a verified, reviewed, merged pull request.")
    for name, place in COMMANDS.items():
        app.command(f"towline.cli.{place}", name=name)
    return app


def main() -> None:
    try:
        build()(exit_on_error=False, print_error=False)
    except CycloptsError as error:
        _exit(2, f"{error} See `towline --help`.")
    except Problem as problem:
        _exit(2 if isinstance(problem, BadSetup) else 1, str(problem))
    except OSError as error:
        if isinstance(error, BrokenPipeError):
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            sys.exit(1)
        _exit(1, str(error))


def _exit(code: int, message: str) -> None:
    from towline.text.secrets import scrub
    from towline.text.visible import printable

    print(f"towline: {scrub(printable(message))}", file=sys.stderr)
    sys.exit(code)
