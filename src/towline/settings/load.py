"""Finds and reads `towline.toml`, and says in a line or two what is wrong with it."""

import re
import tomllib
from collections.abc import Iterator
from difflib import get_close_matches
from pathlib import Path
from typing import Any, get_args

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from towline.errors import BadSetup
from towline.settings.model import Section, Settings
from towline.settings.remote import checkout_root, origin_of

FILE_NAME = "towline.toml"
MAX_CHARS = 1_000_000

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


def find_config(cwd: Path) -> Path:
    """The file in this folder, else the one at its checkout's root. It need not exist."""
    here = cwd / FILE_NAME
    return here if here.exists() else (checkout_root(cwd) or cwd) / FILE_NAME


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


def read_table(path: Path) -> dict[str, Any] | None:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_CHARS + 1)
        if len(text) > MAX_CHARS:
            raise BadSetup(f"{path} is over {MAX_CHARS:,} characters. Is it the right file?")
        return tomllib.loads(text)
    except FileNotFoundError:
        return None
    except OSError as error:
        raise BadSetup(f"{path} cannot be read: {error.strerror}. Give the path of a readable {FILE_NAME}.") from None
    except UnicodeDecodeError:
        raise BadSetup(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except (ValueError, RecursionError) as error:
        raise BadSetup(f"{path} is not valid TOML: {error}.") from None


def validated(path: Path, given: dict[str, Any]) -> Settings:
    try:
        return Settings.model_validate(given, context={"folder": path.parent})
    except ValidationError as invalid:
        # A misspelt key also shows up as a missing one, and the spelling is the cause.
        first = min(invalid.errors(), key=lambda error: error["type"] != "extra_forbidden")
        raise BadSetup(f"{path}: {_explained(first)}") from None


def from_origin(path: Path, settings: Settings) -> dict[str, Any]:
    origin = origin_of(path.parent)
    if not settings.repo and not origin:
        raise BadSetup(f'{path} names no repository, and no origin here names one. Add repo = "owner/name".')
    # The file may be kept in some other repository, whose host must not get the token. A fork has the same name.
    if origin and settings.repo and settings.repo.split("/")[1] != origin.repo.split("/")[1]:
        origin = None
    forge = settings.forge.model_dump(exclude_unset=True)
    if "api_url" not in forge and (origin or settings.forge.kind == "gitea"):
        if not (api_url := origin and origin.api_url(settings.forge.kind)):
            raise BadSetup(
                f"{path}: the origin leads to no {settings.forge.kind} server. "
                'Set forge.kind and forge.api_url, such as "gitea" and "https://git.example.com/api/v1".'
            )
        forge["api_url"] = api_url
    return {"repo": origin.repo if origin and not settings.repo else settings.repo, "forge": forge}


def load(path: Path) -> Settings:
    path = path.absolute()
    given = read_table(path)
    # Under any other name, a missing file is a slip of the hand, and running without its checks would do harm.
    if given is None and not (path.name == FILE_NAME and origin_of(path.parent)):
        raise BadSetup(f"{path} does not exist. Run `towline init` in a checkout, or give the file with --config.")
    settings = validated(path, given or {})
    if settings.repo and "api_url" in settings.forge.model_fields_set:
        return settings
    return validated(path, (given or {}) | from_origin(path, settings))
