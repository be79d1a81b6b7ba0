"""The exit. Every value in a template is scrubbed, then defused, then shortened; only the template itself can act."""

from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined

from towline.text import markers
from towline.text.defuse import defuse, defuse_plain
from towline.text.layout import fenced
from towline.text.secrets import scrub
from towline.text.shorten import one_line, shorten

BODY_BYTES = 60_000
REPORT_BYTES = 20_000
LOG_BYTES = 6_000
LINE_CHARS = 600


class Clean(str):
    """Text that has been through one of the filters."""


def plain(text: str, limit_chars: int = 240) -> str:
    """For a title or a commit's subject."""
    return one_line(defuse_plain(scrub(text)), limit_chars)


def _markdown(text: str, limit_bytes: int = REPORT_BYTES) -> Clean:
    return Clean(shorten(defuse(scrub(text)).strip("\n"), limit_bytes))


def _log(text: str, limit_bytes: int = LOG_BYTES) -> Clean:
    return _markdown(fenced(text.strip()), limit_bytes)


def _code(text: str) -> Clean:
    return Clean(f"`{plain(text, LINE_CHARS).replace('`', chr(39)).replace('|', '¦')}`")


def _line(value: object) -> str:
    if isinstance(value, Clean):
        return value
    # Shortened before it is defused as well, since a cut could end a code span and let what is in it act.
    flat = one_line(scrub(str(value)), LINE_CHARS).replace("```", "`").replace("~~~", "~").replace("|", "¦")
    return defuse(flat).strip()


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("towline.messages"),
        undefined=StrictUndefined,
        finalize=_line,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    templates.filters |= {"markdown": _markdown, "log": _log, "code": _code}
    return templates


def render(template: str, /, **values: object) -> str:
    text = _templates().get_template(f"{template}.md").render(values)
    return shorten(text.strip(), BODY_BYTES - 1000)


def post(key: str, signature: str, template: str, /, **values: object) -> str:
    """A whole comment, review or issue: marked as ours, and signed."""
    return f"{markers.mark(key)}\n{render(template, **values)}\n\n{render('signature', signature=signature)}"
