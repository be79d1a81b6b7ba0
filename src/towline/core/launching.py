"""Which of a checkout's own files a command may run, if it starts there."""

import posixpath
import re
from collections.abc import Callable, Sequence

_WORD = r"[^\s'\"=;&|()]+"
_ENTERED = re.compile(rf"(?:\b(?:cd|python[\d.]*|node)|\s-C|\s--directory)(?: -\w+)* ['\"]?({_WORD})")
_RECIPES = {"make": r"(gnu)?makefile|.*\.mk", "just": r"\.?justfile|.*\.just"}
_SCRIPT = re.compile(r"[^/]+(\.(?:py|sh|bash|[cm]?[jt]s|rb|pl|php))")


def may_run(command: Sequence[str]) -> Callable[[str], bool]:
    line = re.sub(r"(/workspace|\$PWD|\$\{PWD\})/", "", " ".join(command))
    modules = [name.replace(".", "/") for name in re.findall(r" -m ?([\w.]+)", line)]
    words = re.findall(_WORD, line) + [module + end for module in modules for end in (".py", "/__main__.py")]
    named = set(map(posixpath.normpath, words))
    # A script loads its neighbours. At the root, those are taken to be the files in its language.
    folders = {*map(posixpath.dirname, named), *map(posixpath.normpath, _ENTERED.findall(line))}
    suffixes = {found[1] for path in named if (found := _SCRIPT.fullmatch(path))}
    if re.search(r"\bpython[\d.]*(?: -\w+)* -c", line):
        suffixes.add(".py")
    patterns = [f"{re.escape(folder)}/.*" for folder in folders] + [f"[^/]+{re.escape(end)}" for end in suffixes]
    # Python looks at the root first, where a new package would stand in for an installed one.
    patterns += [r"[^/]+/__init__\.py"] if ".py" in suffixes else []
    patterns += [_RECIPES[program] for program in _RECIPES.keys() & map(posixpath.basename, named)]
    loaded = re.compile("|".join(patterns), re.IGNORECASE | re.DOTALL)
    return lambda path: path in named or bool(loaded.fullmatch(path))
