"""Runs a command in this process, which is much quicker than starting another."""

import io
import json
from contextlib import redirect_stderr, redirect_stdout

from towline.cli import main


class Terminal(io.StringIO):
    def isatty(self):
        return True


def towline(*words, code=0, tty=False):
    """What it printed. One that is meant to fail must do so in a line or two, which are returned."""
    out, err, exited = Terminal() if tty else io.StringIO(), io.StringIO(), 0
    with redirect_stdout(out), redirect_stderr(err):
        try:
            main([str(word) for word in words])
        except SystemExit as stop:
            exited = stop.code or 0
    assert exited == code, f"{words} exited with {exited}: {err.getvalue()}"
    if code:
        assert 1 <= len(err.getvalue().splitlines()) <= 2 and "unexpected error" not in err.getvalue(), err.getvalue()
        return err.getvalue()
    return out.getvalue() + ("" if "--json" in words else err.getvalue())


def as_json(*words):
    return json.loads(towline(*words, "--json"))
