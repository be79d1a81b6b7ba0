"""The scripts and settings by which the checks decide what to run and what passes."""

import json
import posixpath
import re
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import suppress

from towline.core.paths import matcher
from towline.workspace.diff import Edit
from towline.workspace.repository import Repository

_SETTINGS = (
    "pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", "tox.ini", "tox.toml", "noxfile.py", ".coveragerc",
    "sitecustomize.py", "usercustomize.py", "*.pth", "entry_points.txt", "ruff.toml", ".ruff.toml", "mypy.ini",
    ".mypy.ini", ".flake8", ".pylintrc", "pyrightconfig.json", "jest.config.*", "jest.setup.*", "vitest.config.*",
    "vitest.workspace.*", "vitest.setup.*", "playwright.config.*", "karma.conf.*", "ava.config.*", ".mocharc*",
    ".nycrc*", ".c8rc*", "node.config.json", ".npmrc", "eslint.config.*", ".eslintrc*", ".eslintignore",
    "tsconfig*.json", ".prettierignore", "biome.json*", ".rspec", ".rubocop.yml", "phpunit.xml*", "nextest.toml",
    "clippy.toml", "**/.cargo/config*", ".golangci.*", "junit-platform.properties", "testng.xml", "maven.config",
    ".pre-commit-config.yaml", "towline.toml", "/pytest.py", "/pytest/", "/unittest.py", "/unittest/",
)  # fmt: skip
_RECIPES = {"make": ("Makefile", "makefile", "GNUmakefile"), "just": ("justfile", "Justfile"), "rake": ("Rakefile",)}
_RECIPES |= {"task": ("Taskfile.yml",), **dict.fromkeys(("npm", "pnpm", "yarn", "bun"), ("package.json",))}
_INTERPRETER = re.compile(r"python[\d.]*|node|deno|bun|tsx|ruby|perl|php|(ba|da|z)?sh|source|run|exec")
_NAMED_AS_TEST = re.compile(r"(^|/)test_[^/]*$|[._](test|spec)\.\w+$")
_PACKAGING_TOOLS = ("uv", "poetry", "setuptools", "setuptools_scm", "flit", "pdm", "maturin", "towncrier")
_BUILD_FILE = re.compile(r"(pom\.xml|build\.gradle(\.kts)?|CMakeLists\.txt|vite\.config\.\w+|setup\.py)")
_ABOUT_TESTS = re.compile(r"(?i)skip|exclude|include|ignore|enabled|onlyIf|surefire|add_test|pytest11|\btest\s*[:{]")


async def scripts(repository: Repository, base: str, checks: Sequence[Sequence[str]]) -> set[str]:
    """The files that the checks execute, and those that these execute in turn, as the base has them."""
    found: set[str] = set()
    commands = [" ".join(argv) for argv in checks]
    while new := {path for command in commands for path in _executed(command)} - found:
        found |= new
        commands = []
        for name, content in (await repository.read([f"{base}:{path}" for path in new if _is_recipe(path)])).items():
            text = content[:200_000].decode(errors="replace")
            if name.endswith(":package.json"):
                text = "\n".join(map(str, _table(_parse("package.json", text).get("scripts")).values()))
            commands += text.split("\n")
    # Only some of its keys matter, and `findings` compares those.
    return found - {"package.json"}


def _is_recipe(path: str) -> bool:
    plain = "." not in path.rpartition("/")[2]
    return plain or path.endswith((".sh", ".bash", ".mk")) or any(path in names for names in _RECIPES.values())


def _executed(command: str) -> Iterator[str]:
    """What a command runs or takes its settings from. Files that it merely inspects are the change's to edit."""
    for part in re.split(r"[;&|()]+", command):
        words = [word for word in re.split(r"[\s'\"=]+", part) if word]
        runs_next = False
        for number, word in enumerate(words):
            previous = words[number - 1] if number else ""
            program = word.lstrip("@").rpartition("/")[2]
            yield from _RECIPES.get(program, ())
            if previous == "-m":
                yield from (f"{word.replace('.', '/')}{end}" for end in (".py", "/__main__.py"))
                runs_next = False
            elif word.startswith("-"):
                continue
            elif _INTERPRETER.fullmatch(program):
                runs_next = True
            else:
                settings = re.fullmatch(r"-c|-f|--(config|config-file|rcfile|require|import)", previous)
                path = posixpath.normpath(word.lstrip("@"))
                is_run = runs_next or settings or (number == 0 and "/" in word)
                if is_run and not path.startswith(("/", "..")) and not _NAMED_AS_TEST.search(path):
                    yield path
                runs_next = False


def findings(edit: Edit, scripts: set[str]) -> Iterator[str]:
    path, name = edit.change.path, edit.change.path.rpartition("/")[2]
    paths = {edit.old.path, edit.new.path}
    if paths & scripts:
        yield f"{'adds' if edit.is_new else 'edits'} {path}, which a check runs"
    elif any(map(matcher(_SETTINGS), paths)) or _settings_differ(name, edit):
        yield f"changes the checks' settings in {path}"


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
