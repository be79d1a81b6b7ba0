"""The settings by which runners and linters decide what to run and what passes."""

import json
import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress

from towline.core.paths import matcher
from towline.workspace.diff import Edit
from towline.workspace.weakening.quoting import first_difference

_SETTINGS = (
    "pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", "tox.ini", "tox.toml", "noxfile.py", ".coveragerc",
    "sitecustomize.py", "usercustomize.py", "*.pth", "entry_points.txt", "ruff.toml", ".ruff.toml", "mypy.ini",
    ".mypy.ini", ".flake8", ".pylintrc", "pyrightconfig.json", "jest.config.*", "jest.setup.*", "vitest.config.*",
    "vitest.workspace.*", "vitest.setup.*", "playwright.config.*", "karma.conf.*", "ava.config.*", ".mocharc*",
    ".nycrc*", ".c8rc*", "node.config.json", ".npmrc", "eslint.config.*", ".eslintrc*", ".eslintignore",
    "tsconfig*.json", ".prettierignore", "biome.json*", ".rspec", ".rubocop.yml", "phpunit.xml*", "nextest.toml",
    "clippy.toml", "**/.cargo/config*", ".golangci.*", "junit-platform.properties", "testng.xml", "maven.config",
    ".pre-commit-config.yaml", "towline.toml", "/pytest.py", "/pytest/", "/unittest.py", "/unittest/",
    "**/META-INF/services/org.junit.*", "**/META-INF/services/org.testng.*",
)  # fmt: skip
_PACKAGING_TOOLS = ("uv", "poetry", "setuptools", "setuptools_scm", "flit", "pdm", "maturin", "towncrier")
_BUILD_FILE = re.compile(r"(pom\.xml|build\.gradle(\.kts)?|CMakeLists\.txt|vite\.config\.\w+|setup\.py)")
_ABOUT_TESTS = re.compile(r"(?i)skip|exclude|include|ignore|enabled|onlyIf|surefire|add_test|pytest11|\btest\s*[:{]")


def findings(edit: Edit) -> Iterator[str]:
    path, name = edit.change.path, edit.change.path.rpartition("/")[2]
    if any(map(matcher(_SETTINGS), (edit.old.path, edit.new.path))) or _settings_differ(name, edit):
        yield f"changes the checks' settings in {path}{_setting_at_fault(name, edit)}"


def package_scripts(text: str) -> list[str]:
    return [str(script) for script in _table(_parse("package.json", text).get("scripts")).values()]


def _setting_at_fault(name: str, edit: Edit) -> str:
    # In a manifest, the first changed line may be a harmless one, such as the version.
    old, new = edit.before.split("\n"), edit.after.split("\n")
    if _BUILD_FILE.fullmatch(name):
        old, new = (list(filter(_ABOUT_TESTS.search, lines)) for lines in (old, new))
    elif words := set(re.findall(r"\w+", str([_check_settings(name, text) for text in (edit.before, edit.after)]))):
        old, new = ([line for line in side if words.issuperset(re.findall(r"\w+", line)[:1])] for side in (old, new))
    return first_difference("\n".join(old), "\n".join(new))


def _settings_differ(name: str, edit: Edit) -> bool:
    if _BUILD_FILE.fullmatch(name):
        return any(map(_ABOUT_TESTS.search, set(edit.before.split("\n")) ^ set(edit.after.split("\n"))))
    old_name = edit.old.path.rpartition("/")[2]
    return _check_settings(old_name, edit.before) != _check_settings(name, edit.after)


def _check_settings(name: str, text: str) -> list[object]:
    """The part of a manifest that steers tests and linters."""
    parts: list[object] = []
    if name == "setup.cfg":
        sections = re.split(r"(?m)^(?=\[)", text)
        parts = [s.strip() for s in sections if re.match(r"\[(tool:|flake8|mypy|coverage|tox|testenv|pycodestyle)", s)]
    elif name == "pyproject.toml":
        document = _parse(name, text)
        parts = [item for item in sorted(_table(document.get("tool")).items()) if item[0] not in _PACKAGING_TOOLS]
        parts.append(_table(_table(document.get("project")).get("entry-points")).get("pytest11"))
    elif name == "package.json":
        document = _parse(name, text)
        parts = [document.get(key) for key in ("scripts", "jest", "mocha", "ava", "nyc", "c8", "eslintConfig")]
    elif name == "Cargo.toml":
        document = _parse(name, text)
        parts = [document.get("test"), document.get("lints"), _table(document.get("workspace")).get("default-members")]
        parts += re.findall(r"(?m)^\s*((?:autotests|doctest|test|harness)\s*=\s*false)", text)
    return [part for part in parts if part]


def _parse(name: str, text: str) -> dict[str, object]:
    with suppress(ValueError, RecursionError):
        return _table(json.loads(text) if name.endswith(".json") else tomllib.loads(text))
    return {}


def _table(value: object) -> dict[str, object]:
    return value if isinstance(value, dict) else {}
