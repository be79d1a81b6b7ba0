"""Turns a view into a page. Whatever a template is given stays text."""

import html
import re
import time
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import quote, urlencode

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape
from starlette.responses import HTMLResponse

from towline.operations import wording
from towline.server.dashboard import charts
from towline.server.dashboard.patch import Line
from towline.text.visible import printable

HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    # With no referrer at all, a browser would also withhold the Origin that the API asks for.
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def _shown(value: object) -> object:
    return printable(value) if type(value) is str else value


def _with_code(text: str) -> Markup:
    return Markup(re.sub(r"`([^`\n]+)`", r"<code>\1</code>", str(escape(printable(text)))))


def _as_spans(lines: list[Line]) -> Markup:
    """A template's loop takes several times as long. The lines of a patch are printable already."""
    spans = (f'<span class="{kind}" data-line="{at or ""}">{html.escape(text)}</span>' for kind, at, text in lines)
    return Markup("".join(spans))


def _is_web_address(url: str | None) -> bool:
    return (url or "").startswith(("https://", "http://"))


def _path(key: str) -> str:
    return f"/tickets/{quote(key.replace('#', '/'))}"


def _query(values: Mapping[str, object]) -> str:
    return "?" + urlencode({name: value for name, value in values.items() if value})


_TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).parent / "templates"),
    autoescape=True,
    finalize=_shown,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_TEMPLATES.globals.update(wording=wording, chart=charts.chart, series=charts.series)
_TEMPLATES.tests.update(web_address=_is_web_address)
_TEMPLATES.filters.update(
    with_code=_with_code,
    as_spans=_as_spans,
    path=_path,
    query=_query,
    said=wording.said,
    span=wording.span,
    money=wording.money,
    when=wording.when,
    thousands="{:,}".format,
    utc=lambda at: time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(at)),
)


def page(template: str, /, status: int = 200, **values: object) -> HTMLResponse:
    return HTMLResponse(_TEMPLATES.get_template(f"{template}.html").render(values), status, HEADERS)
