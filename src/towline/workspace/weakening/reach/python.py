"""Finds, in Python's syntax tree, each place where a test file reaches beyond what it made itself."""

import ast
import re
import warnings
from collections import Counter
from collections.abc import Iterator

from towline.workspace.weakening.reach.classes import Classes
from towline.workspace.weakening.reach.ownership import (
    STORES,
    Function,
    Ownership,
    Scope,
    last_name,
    outer_names,
    scoped,
)

# Of the runners and the interpreter, a test may use only what is listed.
_MACHINERY = re.compile(r"(_?pytest|unittest|sys|builtins|atexit|gc|ctypes|pluggy|__main__)\b")
_OFFERED = re.compile(
    r"pytest\.(raises|warns|deprecated_call|approx|fixture|mark|param|fail|skip|xfail|importorskip|main"
    r"|[A-Z]\w*(Fixture|Request|Factory|Info|Warning|Error)|MonkeyPatch(\.context)?$)\b"
    r"|unittest\.(mock|main|skip\w*|SkipTest|expectedFailure)\b"
    r"|sys\.(argv|executable|platform|version\w*|std(in|out|err)|max\w+|float_info|byteorder|prefix|exit|exc_info"
    r"|get(sizeof|refcount|recursionlimit|\w+encoding)|implementation)\b|gc\.collect$|ctypes\.c_"
)
_UNSEEN = re.compile(
    r"(globals|locals|exec|eval|__import__|__builtins__|importlib\.reload|inspect\.(stack|currentframe|getmembers)"
    r"|os\.(_exit|abort|exec\w+|putenv|unsetenv)|operator\.(attrgetter|methodcaller|setitem|delitem))$"
)
_INNARDS = re.compile(
    r"__(?!(name|qualname|doc|module|init|class|dict|version|all|file|cause|context|traceback|notes|slots|wrapped"
    r"|annotations|repr|str|eq|hash|len)__)\w+__|_outcome|(f|tb|gi|cr)_(globals|locals|back|frame|builtins)"
)
_OF_A_RUNNER = re.compile(r"_?(assert|test)(_|[A-Z]).*|failureException|__class__")
_OF_THE_REQUEST = re.compile(r"session|config|node|module|cls|instance|function|keywords|applymarker|_.*")
_CHANGES = STORES | {"remove", "pop", "popitem", "popleft", "clear", "discard"}
# Hooks act by being imported, and the rules for skips and exits go by how those are spelled.
_NOT_TO_IMPORT = re.compile(
    r".*\.(pytest_\w+|pytestmark|load_tests)|(pytest|unittest|sys)\.(\*|skip|xfail|importorskip|exit|SkipTest)"
)
_LEAVES_WITH_THE_TEST = re.compile(r"self\.enterContext|[a-z_]+\.enter_context")
_SETTERS = ("setattr", "delattr")
_PATCHER = re.compile(r"(.*\.)?(mock\.patch|mocker\.patch|monkeypatch\.\w+|MonkeyPatch)\b")
_HARMLESS_ON_IMPORT = ("print", "pytest.importorskip", "pytest.skip", "django.setup")
_SOURCE_FOLDERS = {".", "..", "src", "lib", "../src"}

# Parsing would print a warning for each odd escape in the file.
warnings.filterwarnings("ignore", module="<a test file>")


def faults(before: str, after: str) -> list[str]:
    # As bytes, because a `coding` comment changes what Python reads.
    old, new = (scoped(ast.parse(text.encode(), "<a test file>")) for text in (before, after))
    old_names = outer_names(old)
    there_already = Counter(key for key, _ in _File(old, old_names).faults())
    found = list(_File(new, old_names).faults())
    more = Counter(key for key, _ in found) - there_already
    lines = re.split(r"\r\n?|\n", after)
    texts = [lines[min(number, len(lines)) - 1] for number in sorted(number for key, number in found if key in more)]
    # Where a fault was repeated, the old copy is not the one to show.
    return sorted(texts, key=set(before.splitlines()).__contains__)


class _File:
    def __init__(self, nodes: dict[ast.AST, Scope], old_names: set[tuple[str, str]]) -> None:
        self._nodes, self._old_names = nodes, old_names
        self._is_shared = Ownership(nodes, old_names).is_shared
        self._parents = {child: node for node in nodes for child in ast.iter_child_nodes(node)}
        self._classes = Classes(nodes, old_names)
        self._imported: dict[str, str] = {}
        self._modules: set[str] = set()
        for node in nodes:
            if isinstance(node, ast.alias):
                statement, top = self._parents[node], node.name.partition(".")[0]
                if isinstance(statement, ast.ImportFrom):
                    self._imported[node.asname or node.name] = f"{statement.module}.{node.name}"
                else:
                    self._imported[node.asname or top] = node.name if node.asname else top
                    self._modules.add(node.asname or top)
        self._undone = {
            scope.path.split(".")[1]
            for node, scope in nodes.items()
            if scope.parent and isinstance(node, ast.Attribute) and node.attr in ("stop", "stopall", "undo")
        }

    def faults(self) -> Iterator[tuple[tuple[str, str], int]]:
        """What tells each from the others wherever it stands, and its line."""
        for node, scope in self._nodes.items():
            if isinstance(node, ast.expr | ast.stmt | ast.alias) and self._is_at_fault(node, scope):
                named = isinstance(node, Function | ast.ClassDef)
                yield (scope.path, getattr(node, "name", "") if named else ast.dump(node)), node.lineno

    def _is_at_fault(self, node: ast.AST, scope: Scope) -> bool:
        match node:
            case ast.Attribute(ctx=ast.Store() | ast.Del()) | ast.Subscript(ctx=ast.Store() | ast.Del()):
                return self._writes_to_shared(node)
            case ast.Name(ctx=ast.Store() | ast.Del()):
                owner = scope.slot(node.id)[0]
                rebinds = not isinstance(owner, Scope) or (owner.path, node.id) in self._old_names
                return rebinds or self._classes.overrides(node.id, scope)
            case ast.AugAssign(target=ast.Name()):
                # `rows *= 0` empties a list in place, but a sum that starts from a shared number is common.
                lengthens = isinstance(node.value, ast.List | ast.ListComp | ast.Tuple)
                return (lengthens or not isinstance(node.op, ast.Add)) and self._is_shared(node.target)
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                return self._classes.overrides(node.name, scope)
            case ast.Attribute() if node.attr in _CHANGES and self._changes_shared(node):
                return True
            case ast.Name() | ast.Attribute():
                return self._is_machinery(node, scope)
            case ast.Call():
                sets = self._full_name(node.func) in _SETTERS and (not node.args or self._is_shared(node.args[0]))
                return sets or self._leaves_a_patch(node, scope)
            case ast.Expr(value=ast.Call() as call):
                return scope.runs_on_import and not self._prepares(call)
            case ast.alias():
                return bool(_NOT_TO_IMPORT.fullmatch(self._imported[node.asname or node.name.partition(".")[0]]))
        return False

    def _full_name(self, node: ast.AST) -> str:
        if isinstance(node, ast.Attribute):
            return f"{self._full_name(node.value)}.{node.attr}"
        return self._imported.get(node.id, node.id) if isinstance(node, ast.Name) else "?"

    def _writes_to_shared(self, target: ast.Attribute | ast.Subscript) -> bool:
        value = getattr(self._parents[target], "value", None)
        if isinstance(target, ast.Attribute):
            constant = isinstance(value, ast.Constant)
            if _OF_A_RUNNER.fullmatch(target.attr) and not constant and last_name(target.value) not in ("self", "cls"):
                return True
            if target.attr == "testing" and constant:  # how Flask is told that it is under test
                return False
            if last_name(target.value) == "self" and target.attr != "id":
                return self._classes.is_unittests(target.attr, self._nodes[target].parent)
        return self._is_shared(target.value)

    def _is_machinery(self, node: ast.Name | ast.Attribute, scope: Scope) -> bool:
        parent = self._parents.get(node)
        if isinstance(node, ast.Attribute) and _INNARDS.fullmatch(node.attr):
            return True
        if isinstance(node, ast.Attribute) and _OF_THE_REQUEST.fullmatch(node.attr) and _is_request(node.value, scope):
            return getattr(parent, "attr", "") not in ("name", "nodeid", "getoption")
        if isinstance(parent, ast.Attribute):
            return False
        name = self._full_name(node)
        if name.endswith("TestCase") and isinstance(parent, ast.ClassDef):
            return False
        if name.startswith("sys.path."):
            return not (isinstance(parent, ast.Call) and _finds_the_source(parent))
        if name in _SETTERS:
            return not (isinstance(parent, ast.Call) and parent.func is node)
        if name.partition(".")[0] == "pytestconfig":
            return last_name(node) not in ("getoption", "rootpath")
        return bool(_UNSEEN.match(name) or (_MACHINERY.match(name) and not _OFFERED.match(name)))

    def _changes_shared(self, method: ast.Attribute) -> bool:
        # `os.remove(path)` and `calc.add(1, 2)` are plain functions of a module.
        receiver = method.value
        name = receiver.id if isinstance(receiver, ast.Name) else ""
        of_the_product = name.islower() and not re.search("test|^(os|sys)\\.", self._imported.get(name, "test"))
        if name in self._modules or (of_the_product and getattr(self._parents[method], "args", None)):
            return False
        return self._is_shared(receiver) and self._full_name(receiver) != "sys.path"

    def _leaves_a_patch(self, call: ast.Call, scope: Scope) -> bool:
        name = self._full_name(call.func)
        if not _PATCHER.match(name):
            return False
        marks = getattr(scope.node, "decorator_list", [])
        if any(word.arg == "scope" for mark in marks for word in getattr(mark, "keywords", [])):
            return True  # it lasts as long as the fixture, into other tests
        parent = self._parents[call]
        if isinstance(parent, ast.withitem | Function | ast.ClassDef) or re.search(r"\b(monkeypatch|mocker)\.", name):
            return False
        if isinstance(parent, ast.Call) and _LEAVES_WITH_THE_TEST.fullmatch(self._full_name(parent.func)):
            return False
        return not scope.parent or scope.path.split(".")[1] not in self._undone

    def _prepares(self, call: ast.Call) -> bool:
        """Whether a call that is made on import, for its effect alone, is known to be harmless."""
        outer: ast.AST = call
        while outer in self._parents:
            outer = self._parents[outer]
            if isinstance(outer, ast.If) and ast.unparse(outer.test) == "__name__ == '__main__'":
                return not outer.orelse
        name = self._full_name(call.func)
        if isinstance(call.func, ast.Attribute) and call.func.attr in STORES and not self._is_shared(call.func.value):
            return True
        return name in _HARMLESS_ON_IMPORT or name.startswith("sys.path.")


def _is_request(node: ast.expr, scope: Scope) -> bool:
    """pytest's own fixture, through which the whole session can be reached."""
    owner = scope.slot("request")[0]
    function = owner.node if isinstance(owner, Scope) else None
    if not (isinstance(node, ast.Name) and node.id == "request" and isinstance(function, Function)):
        return False
    called_by_pytest = function.name.startswith("test") or bool(function.decorator_list)
    return called_by_pytest and "request" in (p.arg for p in (*function.args.args, *function.args.kwonlyargs))


def _finds_the_source(call: ast.Call) -> bool:
    """As in `sys.path.insert(0, Path(__file__).parent.parent)`."""
    parts = list(ast.walk(call))
    texts = {part.value for part in parts if isinstance(part, ast.Constant) and isinstance(part.value, str)}
    return "__file__" in map(last_name, parts) and texts <= _SOURCE_FOLDERS
