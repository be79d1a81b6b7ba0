"""Tells the values that a Python test file makes for itself from those that it shares with other tests.

A value is followed through assignments, containers, arguments and returns within the file, in any order of execution.
"""

import ast
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

Function = ast.FunctionDef | ast.AsyncFunctionDef
Slot = tuple[object, str]
"""Somewhere that a value is kept: a scope and a name in it, or a function's name and its result or argument."""
Claim = tuple[Slot, bool]
"""That the slot's value is shared or, with True, that it or some part of it is."""

_OUTSIDE: Slot = (None, "")
_PICKS = frozenset(("getattr", "vars", "next", "get", "min", "max", "cast", "getfixturevalue"))
_REPACKS = frozenset(
    ("list", "tuple", "set", "dict", "sorted", "reversed", "zip", "enumerate", "iter", "values", "items")
)
STORES = frozenset(("append", "extend", "insert", "add", "update", "setdefault"))
_FINDS = frozenset(("type", "super", "import_module", "importorskip", "getmodule", "locate", "resolve_name"))


@dataclass(eq=False)
class Scope:
    node: ast.AST
    parent: "Scope | None" = None
    names: set[str] = field(default_factory=set)

    @property
    def path(self) -> str:
        return f"{self.parent.path}.{getattr(self.node, 'name', '')}" if self.parent else ""

    @property
    def runs_on_import(self) -> bool:
        return not self.parent or (isinstance(self.node, ast.ClassDef) and self.parent.runs_on_import)

    def slot(self, name: str) -> Slot:
        scope: Scope | None = self
        while scope and (name not in scope.names or (scope is not self and isinstance(scope.node, ast.ClassDef))):
            scope = scope.parent
        return (scope, name) if scope else _OUTSIDE


def scoped(tree: ast.Module) -> dict[ast.AST, Scope]:
    """Every node, with the scope in which it runs."""
    found: dict[ast.AST, Scope] = {}
    pending: list[tuple[ast.AST, Scope]] = [(tree, Scope(tree))]
    while pending:
        node, scope = pending.pop()
        found[node] = scope
        scope.names.update(_bound_by(node))
        inner, inside = scope, set[ast.AST]()
        if isinstance(node, Function | ast.ClassDef | ast.Lambda):
            inner, inside = Scope(node, scope), {node.body} if isinstance(node, ast.Lambda) else set(node.body)
            for parameter in _parameters(node):
                found[parameter] = inner
                inner.names.add(parameter.arg)
        children = (child for child in ast.iter_child_nodes(node) if not isinstance(child, ast.arg))
        pending += [(child, inner if child in inside else scope) for child in children]
        pending += [(p.annotation, scope) for p in _parameters(node) if p.annotation]
    for node, scope in found.items():
        if isinstance(node, ast.Global | ast.Nonlocal) and scope.parent:
            scope.names -= set(node.names)
    return found


def _bound_by(node: ast.AST) -> list[str]:
    match node:
        case ast.Name(id=name, ctx=ast.Store() | ast.Del()) | ast.MatchAs(name=str(name)):
            return [name]
        case ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name) | ast.ClassDef(name=name):
            return [name]
        case ast.ExceptHandler(name=str(name)):
            return [name]
        case ast.alias():
            return [node.asname or node.name.partition(".")[0]]
    return []


def _parameters(node: ast.AST) -> list[ast.arg]:
    if not isinstance(node, Function | ast.Lambda):
        return []
    given = node.args
    return [*given.posonlyargs, *given.args, *given.kwonlyargs, *filter(None, (given.vararg, given.kwarg))]


def last_name(node: ast.AST) -> str:
    """`c` of `a.b.c`."""
    return node.attr if isinstance(node, ast.Attribute) else node.id if isinstance(node, ast.Name) else ""


def outer_names(nodes: dict[ast.AST, Scope]) -> set[tuple[str, str]]:
    """What the module and its classes bind, which lasts from one test to the next."""
    return {(scope.path, name) for scope in set(nodes.values()) if scope.runs_on_import for name in scope.names}


class Ownership:
    def __init__(self, nodes: dict[ast.AST, Scope], old_names: set[tuple[str, str]]) -> None:
        self._nodes, self._old_names = nodes, old_names
        self._called = {last_name(node.func) for node in nodes if isinstance(node, ast.Call)}
        self._follows: defaultdict[Claim, list[Claim]] = defaultdict(list)
        for node, scope in nodes.items():
            self._read(node, scope)
        self._shared: set[Claim] = set()
        pending = [(_OUTSIDE, False), (_OUTSIDE, True)]
        while pending:
            if (claim := pending.pop()) not in self._shared:
                self._shared.add(claim)
                pending += self._follows[claim]

    def is_shared(self, value: ast.expr) -> bool:
        return not self._shared.isdisjoint(self._sources(value, False))

    def _read(self, node: ast.AST, scope: Scope) -> None:
        for name in _bound_by(node):
            if isinstance(node, ast.alias | ast.MatchAs) or (scope.path, name) in self._old_names:
                self._link(scope.slot(name), _OUTSIDE)
            if isinstance(scope.node, ast.ClassDef):
                self._link(("self", name), scope.slot(name))
        match node:
            case ast.Assign():
                self._assign(node.targets, node.value)
            case ast.AnnAssign(value=ast.expr() as value) | ast.NamedExpr(value=value):
                self._assign([node.target], value)
            case ast.For() | ast.AsyncFor() | ast.comprehension():
                self._assign([node.target], node.iter, a_part=True)
            case ast.withitem(optional_vars=ast.expr() as target):
                self._assign([target], node.context_expr)
            case ast.Return(value=ast.expr() as value) | ast.Yield(value=ast.expr() as value):
                self._keep((getattr(scope.node, "name", ""), "return"), value)
            case ast.Call():
                for key, value in (*enumerate(node.args), *((word.arg, word.value) for word in node.keywords)):
                    self._keep((last_name(node.func), str(key)), value)
                    if isinstance(node.func, ast.Attribute) and node.func.attr in STORES:
                        self._put_into(node.func.value, value)
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.Lambda():
                self._receive(node, scope)

    def _receive(self, function: Function | ast.Lambda, outer: Scope) -> None:
        name, marks = getattr(function, "name", ""), getattr(function, "decorator_list", [])
        parameters = _parameters(function)
        in_class = isinstance(outer.node, ast.ClassDef)
        # Another file may hand anything to a helper that this one never calls.
        open_to_all = not name or not (outer.parent or marks or name.startswith("test") or name in self._called)
        defaults = dict(zip(reversed(function.args.args), reversed(function.args.defaults), strict=False))
        defaults |= {
            p: value for p, value in zip(function.args.kwonlyargs, function.args.kw_defaults, strict=True) if value
        }
        for position, parameter in enumerate(parameters, -in_class):
            slot = (self._nodes[parameter], parameter.arg)
            for source in ((name, str(position)), (name, parameter.arg), (parameter.arg, "return")):
                self._link(slot, source)
            if parameter in defaults:
                self._keep(slot, defaults[parameter])
            if open_to_all:
                self._link(slot, _OUTSIDE)
            if parameter.arg == "cls" and outer.parent:
                self._link(slot, outer.parent.slot(getattr(outer.node, "name", "")))

    def _assign(self, targets: list[ast.expr], value: ast.expr, *, a_part: bool = False) -> None:
        self._keep((value, "value"), value)
        pending = [(target, a_part) for target in targets]
        while pending:
            target, a_part = pending.pop()
            match target:
                case ast.Name():
                    self._link(self._nodes[target].slot(target.id), (value, "value"), a_part=a_part)
                case ast.Attribute(value=ast.Name(id="self" | "cls")):
                    self._link(("self", target.attr), (value, "value"), a_part=a_part)
                case ast.Subscript():
                    self._put_into(target.value, value)
                case ast.Tuple() | ast.List():
                    pending += [(item, True) for item in target.elts]

    def _put_into(self, container: ast.expr, value: ast.expr) -> None:
        if isinstance(container, ast.Name):
            slot = self._nodes[container].slot(container.id)
            for source in self._sources(value, True):
                self._follows[source].append((slot, True))

    def _keep(self, slot: Slot, value: ast.expr) -> None:
        for deep in (False, True):
            for source in self._sources(value, deep):
                self._follows[source].append((slot, deep))

    def _link(self, slot: Slot, source: Slot, *, a_part: bool = False) -> None:
        for deep in (False, True):
            self._follows[source, deep or a_part].append((slot, deep))

    def _sources(self, value: ast.AST, deep: bool) -> Iterator[Claim]:
        parts: list[ast.expr] = []
        match value:
            case ast.Name():
                yield self._nodes[value].slot(value.id), deep
            case ast.Attribute(value=ast.Name(id="self" | "cls")):
                yield ("self", value.attr), deep
            case ast.Attribute() | ast.Subscript() | ast.Starred():
                parts = [value.value]
            case ast.Await() | ast.NamedExpr() | ast.IfExp() | ast.BoolOp():
                for child in ast.iter_child_nodes(value):
                    yield from self._sources(child, deep)
            case ast.Tuple() | ast.List() | ast.Set() if deep:
                parts = value.elts
            case ast.Dict() if deep:
                parts = value.values
            case ast.ListComp() | ast.SetComp() | ast.GeneratorExp() if deep:
                parts = [value.elt]
            case ast.Call():
                name = last_name(value.func)
                yield _OUTSIDE if name in _FINDS else (name, "return"), deep
                if name in _PICKS or (deep and name in _REPACKS):
                    parts = [value.func.value] if isinstance(value.func, ast.Attribute) else value.args
        for part in parts:
            yield from self._sources(part, True)
