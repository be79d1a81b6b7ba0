"""Says in a line or two what is wrong with a `towline.toml`."""

import re
from collections.abc import Iterator
from difflib import get_close_matches
from typing import get_args
from unicodedata import name as unicode_name

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from towline.settings.model import Section, Settings

_IN_TOML_WORDS = {
    "missing": "is missing",
    "tuple_type": "should be a list, in square brackets",
    "model_type": "should be a table",
    "dict_type": "should be a table",
    "string_type": "should be text, in quotes",
    "path_type": "should be a path, in quotes",
    "bool_type": "should be true or false",
    "bool_parsing": "should be true or false",
    "float_parsing": "should be a plain number, with no unit; times are in seconds unless the key says otherwise",
    "too_short": "should not be empty",
}


def section_in(annotation: object) -> type[Section] | None:
    if isinstance(annotation, type) and issubclass(annotation, Section):
        return annotation
    return next(filter(None, map(section_in, get_args(annotation))), None)


def known_keys(section: type[Section] = Settings, table: tuple[str, ...] = ()) -> Iterator[tuple[str, ...]]:
    """Every key and table, each as the path that leads to it."""
    for name, field in section.model_fields.items():
        yield (*table, name)
        if inner := section_in(field.annotation):
            yield from known_keys(inner, (*table, name))


def _nearest(place: tuple[int | str, ...]) -> str:
    table = tuple(part for part in place[:-1] if isinstance(part, str) and "@" not in part)
    key = re.sub(r"(?<=[a-z])(?=[A-Z])|-", "_", str(place[-1])[:100].strip()).lower()
    if re.search(r"token|secret|password|api_key", key):
        return "This file holds no secrets; give the forge's token in TOWLINE_TOKEN."
    keys = sorted(known_keys(), key=len)
    here = [known[-1] for known in keys if known[:-1] == table]
    longer = [name for name in here if key in name.split("_")]
    anywhere = [known[-1] for known in keys]
    for names, cutoff in ((here, 0.8), (anywhere, 1), (longer, 0), (here, 0.65), (anywhere, 0.75)):
        if close := get_close_matches(key, names, 1, cutoff):
            if close[0] in here:
                return f"Did you mean {close[0]}?"
            home = ".".join(next(known[:-1] for known in keys if known[-1] == close[0]))
            return f"Did you mean {close[0]}, which belongs {f'under [{home}]' if home else 'above the first table'}?"
    return f"The keys here are {', '.join(here)}."


def _named(place: tuple[int | str, ...]) -> str:
    parts = (f"[{part + 1}]" if isinstance(part, int) else f".{part[:60]}" for part in place if part != "[key]")
    return repr("".join(parts).removeprefix("."))[1:-1]


def _explained(error: ErrorDetails) -> str:
    """Never shows the value, which may be a secret put in the wrong place."""
    if error["type"] == "extra_forbidden":
        return f"unknown key {_named(error['loc'])}. {_nearest(error['loc'])}"
    if error["loc"] == ("task",) and error["type"] == "tuple_type":
        return "each task starts with [[task]], in double brackets."
    problem = _IN_TOML_WORDS.get(error["type"]) or re.sub(r"^(?:Value error,|Input) ", "", error["msg"])
    return f"{_named(error['loc'])} {problem}.".lstrip()


def in_values(invalid: ValidationError) -> str:
    # A misspelt key also shows up as a missing one, and the spelling is the cause.
    return _explained(min(invalid.errors(), key=lambda error: error["type"] != "extra_forbidden"))


def in_syntax(error: Exception, text: str) -> str:
    """The parser gives only the place, where a curly quote or a no-break space looks like the right one."""
    place = re.search(r"line (\d+), column (\d+)", str(error))
    found = text.split("\n")[int(place[1]) - 1][int(place[2]) - 1 :][:1] if place else ""
    if not found.isascii():
        return f"{error}. There is a {unicode_name(found, 'strange character').lower()}; type that part again."
    return f"{error}." + " Text goes in quotes." * (str(error).startswith("Invalid value") and found.isalpha())
