"""docs/settings.md agrees with the model."""

import re
import tomllib
from pathlib import Path

import pytest

from towline.settings.mistakes import section_in
from towline.settings.model import AgentChoice, Settings

PAGE = (Path(__file__).parents[2] / "docs" / "settings.md").read_text(encoding="utf-8")


def documented():
    for part in PAGE.split("\n## ")[1:]:
        table = re.match(r"(?:`\[+([\w.]+))?", part)[1]
        for key, default in re.findall(r"^\| `(\w+)` \| (.+?) \|", part, re.MULTILINE):
            value = tomllib.loads(f"value = {default[1:-1]}")["value"] if default.startswith("`") else default
            yield f"{table}.{key}" if table else key, tuple(value) if isinstance(value, list) else value


def modelled(section=Settings, table=""):
    for name, field in section.model_fields.items():
        if (inner := section_in(field.annotation)) is AgentChoice:
            assert f"`[{table}{name}" in PAGE
        elif inner:
            yield from modelled(inner, f"{table}{name}.")
        else:
            yield (
                table + name,
                "required" if field.is_required() else "-" if field.default in (None, "") else field.default,
            )


def test_every_key_is_documented_with_its_default():
    assert dict(documented()) == dict(modelled())


@pytest.mark.parametrize("example", re.findall(r"```toml\n(.*?)```", PAGE, re.DOTALL))
def test_every_example_is_valid(example):
    assert Settings.model_validate(tomllib.loads(example)) != Settings()
