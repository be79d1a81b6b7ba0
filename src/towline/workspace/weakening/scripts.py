"""Finds the scripts that the checks run."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from towline.workspace.repository import Repository
from towline.workspace.weakening.settings import package_scripts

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


async def run_by(repository: Repository, base: str, checks: Sequence[Sequence[str]]) -> set[str]:
    """The files that the checks execute, and those that these execute in turn, as the base has them."""
    found: set[str] = set()
    commands = [" ".join(argv) for argv in checks]
    while new := {path for command in commands for path in _executed(command, direct=not found)} - found:
        found |= new
        commands = []
        for name, content in (await repository.read([f"{base}:{path}" for path in new if _is_recipe(path)])).items():
            text = content[:200_000].decode(errors="replace")
            if name.endswith(":package.json"):
                text = "\n".join(package_scripts(text))
            folder = posixpath.dirname(name.partition(":")[2]) or "."
            commands += folder.join(_OWN_FOLDER.sub("\0", text).split("\0")).replace("\\\n", " ").split("\n")
    # Only some of its keys matter, and `settings` compares those.
    return found - {"package.json"}


def _is_recipe(path: str) -> bool:
    plain = "." not in path.rpartition("/")[2]
    return plain or path.endswith((*_SHELL_SCRIPT, ".mk")) or any(path in names for names in _RECIPES.values())


def _executed(command: str, *, direct: bool = True) -> Iterator[str]:
    """What a command runs or takes its settings from. Files that it merely inspects are the change's to edit."""
    for part in re.split(r"[;&|()`]+", "" if command.lstrip().startswith("#") else command):
        for word in _named_in([word.lstrip("@") for word in re.split(r"[\s'\"]+", part) if word]):
            path = posixpath.normpath(word)
            # Tests are there to be added to, but a shell script that a check names is the check.
            is_a_test = _NAMED_AS_TEST.search(path) and not (direct and path.endswith(_SHELL_SCRIPT))
            if not is_a_test and not path.startswith(("/", "..")):
                yield path


def _named_in(words: list[str]) -> Iterator[str]:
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
