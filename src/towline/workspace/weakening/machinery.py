"""The scripts and settings by which the checks decide what to run and what passes."""

import json
import posixpath
import re
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise

from towline.core.paths import matcher
from towline.workspace.diff import Edit
from towline.workspace.repository import Repository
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
)  # fmt: skip
_RECIPES = {"make": ("Makefile", "makefile", "GNUmakefile"), "just": ("justfile", "Justfile"), "rake": ("Rakefile",)}
_RECIPES |= {"task": ("Taskfile.yml",), **dict.fromkeys(("npm", "pnpm", "yarn", "bun"), ("package.json",))}
_INTERPRETER = re.compile(r"python[\d.]*|node|deno|bun|tsx|ruby|perl|php|(ba|da|z)?sh|source|run|exec")
# What may stand before a program's name.
_PRELUDE = re.compile(
    r"if|then|elif|else|while|until|do|[!{]|env|time|timeout|nice|nohup|command|xargs|xvfb-run|\w+=.*|[\d.]+[smhd]?"
)
_ONLY_READS = re.compile(
    r"shellcheck|shfmt|e?grep|rg|cat|head|tail|wc|diff|cmp|test|\[\[?|ls|chmod|cp|install|sed|git|echo|printf"
)
_SHELL_SCRIPT = (".sh", ".bash")
_OWN_FOLDER = re.compile(r"\$\(dirname [^()]*\)\"?|\$\{(0|BASH_SOURCE\S{0,3})%/\*\}\"?")
_NAMED_AS_TEST = re.compile(r"(^|/)test_[^/]*$|[._](test|spec)\.\w+$")
_PACKAGING_TOOLS = ("uv", "poetry", "setuptools", "setuptools_scm", "flit", "pdm", "maturin", "towncrier")
_BUILD_FILE = re.compile(r"(pom\.xml|build\.gradle(\.kts)?|CMakeLists\.txt|vite\.config\.\w+|setup\.py)")
_ABOUT_TESTS = re.compile(r"(?i)skip|exclude|include|ignore|enabled|onlyIf|surefire|add_test|pytest11|\btest\s*[:{]")


async def scripts(repository: Repository, base: str, checks: Sequence[Sequence[str]]) -> set[str]:
    """The files that the checks execute, and those that these execute in turn, as the base has them."""
    found: set[str] = set()
    commands = [" ".join(argv) for argv in checks]
    while new := {path for command in commands for path in _executed(command, direct=not found)} - found:
        found |= new
        commands = []
        for name, content in (await repository.read([f"{base}:{path}" for path in new if _is_recipe(path)])).items():
            text = content[:200_000].decode(errors="replace")
            if name.endswith(":package.json"):
                text = "\n".join(map(str, _table(_parse("package.json", text).get("scripts")).values()))
            folder = posixpath.dirname(name.partition(":")[2]) or "."
            commands += folder.join(_OWN_FOLDER.sub("\0", text).split("\0")).replace("\\\n", " ").split("\n")
    # Only some of its keys matter, and `findings` compares those.
    return found - {"package.json"}


def _is_recipe(path: str) -> bool:
    plain = "." not in path.rpartition("/")[2]
    return plain or path.endswith((".sh", ".bash", ".mk")) or any(path in names for names in _RECIPES.values())


def _executed(command: str, *, direct: bool = True) -> Iterator[str]:
    """What a command runs or takes its settings from. Files that it merely inspects are the change's to edit."""
    for part in re.split(r"[;&|()`]+", "" if command.lstrip().startswith("#") else command):
        for word in _run_by([word.lstrip("@") for word in re.split(r"[\s'\"]+", part) if word]):
            path = posixpath.normpath(word)
            # Tests are there to be added to, but a shell script that a check names is the check.
            is_a_test = _NAMED_AS_TEST.search(path) and not (direct and path.endswith(_SHELL_SCRIPT))
            if not is_a_test and not path.startswith(("/", "..")):
                yield path


def _run_by(words: list[str]) -> Iterator[str]:
    words = [piece for word in words for piece in (word.split("=", 1) if word.startswith("--") else [word])]
    program, runs_next = "", False
    for previous, word in pairwise(["", *words]):
        name = word.rpartition("/")[2]
        yield from _RECIPES.get(name, ())
        if previous == "-m":
            yield from (f"{word.replace('.', '/')}{end}" for end in (".py", "/__main__.py"))
            program, runs_next = word, False
        elif word.startswith(("-", "+")) or (runs_next and re.fullmatch(r"[-+][a-z]*[oO]|-[WX]", previous)):
            continue
        elif _INTERPRETER.fullmatch(name) or (word == "." and not program):
            program, runs_next = "", True
        elif program or not _PRELUDE.fullmatch(word):
            settings = re.fullmatch(r"-c|-f|--(config|config-file|rcfile|require|import)", previous)
            # Whatever is handed a shell script is taken to run it, so that no list of wrappers has to be complete.
            handed = word.endswith(_SHELL_SCRIPT) or (not program and "/" in word)
            if runs_next or ((settings or handed) and not _ONLY_READS.fullmatch(program)):
                yield word
            program, runs_next = program or name, False


def findings(edit: Edit, scripts: set[str]) -> Iterator[str]:
    path, name = edit.change.path, edit.change.path.rpartition("/")[2]
    paths = {edit.old.path, edit.new.path}
    if paths & scripts:
        deed = "adds" if edit.is_new else "edits"
        yield f"{deed} {path}, which a check runs{first_difference(edit.before, edit.after)}"
    elif any(map(matcher(_SETTINGS), paths)) or _settings_differ(name, edit):
        yield f"changes the checks' settings in {path}{_setting_at_fault(name, edit)}"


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
