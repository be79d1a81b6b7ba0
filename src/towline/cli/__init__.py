"""The `towline` command. Each command imports what it needs when it runs, so that the others start fast."""

import io
import os
import sys
from typing import NoReturn

from towline.errors import BadSetup, Problem

PURPOSE = "Takes an issue to a verified, reviewed, merged pull request."
COMMANDS = {
    "Set up": {
        "init": ("setting_up:init", "Write towline.toml and register this checkout"),
        "doctor": ("setting_up:doctor", "Check the token, the agent, the sandbox and the branch rules"),
        "labels": ("setting_up:labels", "Create the labels, with `labels sync`"),
        "demo": ("rehearsing:demo", "See it work, with no account and no model"),
    },
    "Run": {
        "run": ("daemon:run", "Run the daemon in the foreground"),
        "solve": ("daemon:solve", "Take one issue as far as it can go, with live progress"),
    },
    "Watch": {
        "status": ("watching:status", "List the tickets, with those that need you first"),
        "show": ("watching:show", "Show one ticket: gate, checks, review and history"),
        "logs": ("watching:logs", "Print what a ticket's agents and checks did"),
        "list": ("surveying:repositories", "List the registered repositories"),
        "jobs": ("surveying:jobs", "List the scheduled jobs"),
        "report": ("reporting:report", "Show outcomes and cost by repository, kind and model"),
        "tui": ("opening:tui", "Open the terminal UI"),
        "web": ("opening:web", "Open the dashboard, signed in"),
    },
    "Recover": {
        "retry": ("ordering:retry", "Repeat the phase at which a ticket stalled"),
        "restartworkflow": ("ordering:restartworkflow", "Continue a stalled agent session, once"),
        "cancelround": ("ordering:cancelround", "Stop the round and wait for new feedback"),
        "close": ("ordering:close", "Stop tracking a ticket, keeping its history and work"),
        "resumetracking": ("ordering:resumetracking", "Track a closed ticket again"),
        "attach": ("opening:attach", "Open a ticket's session in OpenCode's own terminal UI"),
    },
    "Schedule": {
        "scan": ("ordering:scan", "Read the forge now"),
        "pause": ("ordering:pause", "Take no new work, or pause another job"),
        "resume": ("ordering:resume", "Undo a pause"),
        "trigger": ("ordering:trigger", "Run a job now"),
    },
    "Other": {
        "move-home": ("moving:move_home", "Move the store from SQLite to PostgreSQL"),
        "stand-in": ("rehearsing:stand_in", "Serve a local imitation of GitHub"),
    },
}
PLACES = {name: place for group in COMMANDS.values() for name, (place, _) in group.items()}


def _overview() -> None:
    """Cyclopts would import every command to describe it, which takes several times as long."""
    from towline.cli.paint import paint

    print(f"{paint('Usage:', 'bold')} towline COMMAND [OPTIONS]\n\n{PURPOSE}")
    for title, group in COMMANDS.items():
        print(f"\n{paint(title, 'bold')}")
        for name, (_, summary) in group.items():
            print(f"  {paint(name.ljust(16), 'cyan')} {summary}")
    print("\n`towline COMMAND --help` gives a command's options, and `towline --version` the version.")


def _dispatch(words: list[str]) -> None:
    name = words[0] if words else "--help"
    if name in ("--help", "-h", "help"):
        return _dispatch([*words[1:], "--help"]) if words[1:2] and words[1] in PLACES else _overview()
    if name == "--version":
        from importlib.metadata import version

        return print(version("towline"))
    if name not in PLACES:
        from difflib import get_close_matches

        guess = "".join(f" Did you mean `{close}`?" for close in get_close_matches(name[:80].lower(), PLACES, 1))
        raise BadSetup(f"There is no command {name[:80]!r}.{guess} See `towline --help`.")

    from cyclopts import App, CycloptsError

    app = App(name="towline", version_flags=[], suppress_keyboard_interrupt=False)
    app.command(f"towline.cli.{PLACES[name]}", name=name)
    try:
        app(words, exit_on_error=False, print_error=False)
    except CycloptsError as error:
        raise BadSetup(f"{' '.join(str(error).split())[:300]} See `towline {name} --help`.") from None
    finally:
        sys.stdout.flush()
    return None


def main(words: list[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    try:
        _dispatch(sys.argv[1:] if words is None else words)
    except Problem as problem:
        _exit(2 if isinstance(problem, BadSetup) else 1, str(problem))
    except BrokenPipeError:
        # The reader has all that it wants. Python would complain of what is still in the buffer.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        _exit(1, f"{error.filename}: {error.strerror}." if error.filename else str(error))
    except KeyboardInterrupt:
        _exit(1, "Interrupted.")
    except Exception as error:
        if sys.flags.dev_mode:
            raise
        cause = f"{type(error).__name__}: {error}".partition("\n")[0][:300]
        _exit(1, f"An unexpected error ({cause}). Please report it; PYTHONDEVMODE=1 shows where it arose.")


def _exit(code: int, message: str) -> NoReturn:
    from towline.text.secrets import scrub
    from towline.text.visible import printable

    print(f"towline: {scrub(printable(message))}", file=sys.stderr)
    sys.exit(code)
