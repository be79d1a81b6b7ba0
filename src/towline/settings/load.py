"""Finds and reads `towline.toml`."""

import tomllib
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from towline.errors import BadSetup
from towline.settings import mistakes
from towline.settings.model import Settings
from towline.settings.remote import checkout_root, origin_of

FILE_NAME = "towline.toml"
MAX_CHARS = 1_000_000


def find_config(cwd: Path) -> Path:
    """The file in this folder, else the one at its checkout's root. It need not exist."""
    here = cwd / FILE_NAME
    return here if here.exists() else (checkout_root(cwd) or cwd) / FILE_NAME


def read_table(path: Path) -> dict[str, Any] | None:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_CHARS + 1)
    except FileNotFoundError:
        return None
    except OSError as error:
        raise BadSetup(f"{path} cannot be read: {error.strerror}. Give the path of a readable {FILE_NAME}.") from None
    except UnicodeDecodeError:
        raise BadSetup(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    if len(text) > MAX_CHARS:
        raise BadSetup(f"{path} is over {MAX_CHARS:,} characters. Is it the right file?")
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise BadSetup(f"{path} is not valid TOML: {mistakes.in_syntax(error, text)}") from None


def validated(path: Path, given: dict[str, Any]) -> Settings:
    try:
        return Settings.model_validate(given, context={"folder": path.parent})
    except ValidationError as invalid:
        raise BadSetup(f"{path}: {mistakes.in_values(invalid)}") from None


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
