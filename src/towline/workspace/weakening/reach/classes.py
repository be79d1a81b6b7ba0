"""What a member of a Python test class takes the place of."""

import ast
import re
from collections.abc import Iterable, Iterator
from functools import cache

from towline.workspace.weakening.reach.ownership import Scope, last_name

_SET_UP = re.compile(r"(async)?(set|tear)(Up|Down)(Class)?|__init__|maxDiff|longMessage", re.IGNORECASE)


@cache
def _inherited() -> frozenset[str]:
    from unittest import IsolatedAsyncioTestCase  # takes 20 ms, and few changes need it

    return frozenset(name for name in dir(IsolatedAsyncioTestCase()) if not _SET_UP.fullmatch(name))


class Classes:
    def __init__(self, nodes: Iterable[ast.AST], old_names: set[tuple[str, str]]) -> None:
        self._classes = {node.name: node for node in nodes if isinstance(node, ast.ClassDef)}
        self._old_names = old_names
        self._old_scopes = {path for path, _ in old_names}

    def is_unittests(self, name: str, scope: Scope | None) -> bool:
        """Whether the class has that member from `TestCase`, other than for a subclass to fill in."""
        bases = self._bases(scope.node if scope else None, set())
        return any("Test" in base for base in bases) and name in _inherited()

    def _bases(self, node: ast.AST | None, seen: set[str]) -> Iterator[str]:
        for base in map(last_name, getattr(node, "bases", [])):
            if base not in seen:
                seen.add(base)
                yield base
                yield from self._bases(self._classes.get(base), seen)

    def overrides(self, name: str, scope: Scope) -> bool:
        """Whether a member of a class takes the place of one that the runner or the old tests rely on."""
        if not isinstance(scope.node, ast.ClassDef):
            return False
        if self.is_unittests(name, scope):
            return True
        if scope.path not in self._old_scopes:
            return False
        bases = list(self._bases(scope.node, set()))
        if any((f".{base}", name) in self._old_names for base in bases):
            return True
        # What a base class in another file defines cannot be seen. One named as a `TestCase` is taken to hold no tests.
        unseen = [base for base in bases if base not in self._classes and base != "object"]
        if name.startswith("test"):
            return not all(base.endswith(("Case", "Base")) for base in unseen)
        return not set(unseen) <= {"TestCase", "IsolatedAsyncioTestCase"}
