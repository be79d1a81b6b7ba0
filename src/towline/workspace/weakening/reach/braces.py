"""Finds where added JavaScript, Go, Java or Rust changes something that it did not declare itself.

There is no parser for these, so declarations and writes are recognised by their shape, and scopes by indentation.
"""

import re
from collections import ChainMap, Counter
from collections.abc import Iterator, Sequence

from towline.workspace.weakening import outline
from towline.workspace.weakening.outline import Line, Statement
from towline.workspace.weakening.reach.languages import Language

MAX_LINE = 2000
_NAME = r"[A-Za-z_$][\w$]*+"
_BRACKETS = r"\[(?:[^\[\]]|\[[^\[\]]*+\])*+\]|\((?:[^()]|\([^()]*+\))*+\)"
_PATH = rf"(?P<root>{_NAME})(?P<rest>(?:[?!]?\.{_NAME}|{_BRACKETS})*+)"
_START = r"(?<![\w$.@])"
_WRITE = re.compile(rf"{_START}{_PATH} *(?:(?:[-+*/%|&^]|\|\||&&|\?\?)?=(?![=>])|\+\+|--)")
_ASSIGNS = re.compile(r"(?<![=!<>:])=(?![=>])")
_ALSO_ASSIGNED = re.compile(rf"{_START}{_PATH}(?=(?:, *[\w.*\[\]]++){{1,9}} = )")
_DECLARES = re.compile(r"§[?!]? *=|(^|(?<=[ (,{]))[\w$]++\??: [^=;(){}]++=")
_IN_A_TEMPLATE = re.compile(r"\$\{([^`{}]*+)")
_CHANGE = re.compile(
    rf"(?:\bdelete[ (]|(?<!\.)\b(?:clear|copy)\("
    rf"|\b(?:Object\.(?:assign|define\w+|setPrototypeOf)|Reflect\.(?:set|de)\w*)\()\(*{_PATH}"
)
_CHANGES = re.compile(r"\.(push|pop|shift|unshift|splice|fill|clear|remove(All|If)|retainAll|put|putAll)\(")
_CALL = re.compile(rf"{_START}(?=({_NAME})((?:\.{_NAME}|\[[^\[\]]*+\])*+\())")
_VALUE = re.compile(rf"\(*{_PATH}\)* *($|[;,{{)]|as\b|\|\||\?)")
# In any other function, `this` may be the global object.
_HAS_A_THIS = re.compile(r"\b(class|enum|record|function [A-Z]\w*)\b|\b(describe|it|test)[.(]|^(const|let) [\w$]+ = \{")
_MEMBER = re.compile(r"(?:(?:static|private|readonly) )*#?(\w+)")
_TYPED = re.compile(r"\b((?:const|let|var) +[\w$]+)(?::(?:[^=;{]|=>|\{[^{}=]*+\})++| [^=;]++)=")
_CAST_OR_MARKUP = re.compile(r"\(([\w$.]+) as [^()]*\)|</?\w.*>|<\w.*$")
_RESTORES = re.compile(r"\b(defer|Cleanup|finally|after(Each|All)?|tearDown)\b|@After")
_UNDOES = re.compile(r"\b(restore|mockRestore|restoreAll\w*|unstubAllGlobals|mock\.reset)\(")
_GIVEN = re.compile(r"(?: *:?=|: [^=]+=| of|:|(?<==)) *(?:range |await |&)?(.*)")
_VISITS = re.compile(r"(.*?)\.(?:forEach|map|each|filter|every|some|find|flatMap)\(")
_FUNCTION = re.compile(rf"(?:(?:export|async) )*(?:function|func|const) ({_NAME})")
_A_TEST_BODY = re.compile(r"\b(test|it|before\w*|after\w*)[.(]|@(Test|Parameterized|Before)|\bfunc Test")
_TYPES = re.compile(r"(export |declare )*(type|interface|enum|import|package)\b|@\w|<|[\w-]+=(\{|\"\")")


Names = ChainMap[str, int]
"""How far into what each name in scope stands for the added code may write."""
SHARED, NAMES_SHARED, HOLDS_SHARED, OWN = 0, 1, 2, MAX_LINE


def faults(language: Language, family: str, before: str, after: str) -> list[str]:
    old, new = (list(outline.read_lines(text, family)) for text in (before, after))
    there_already = Counter(_File(language, old, old).faults())
    more = Counter(_File(language, old, new).faults()) - there_already
    return [line.text for line in more]


class _File:
    def __init__(self, language: Language, old: Sequence[Line], lines: Sequence[Line]) -> None:
        self._language, self._old = language, set(old)
        self._lines = [line for line in lines if not line.code.startswith("import ")]
        self._imported = {name for line in set(lines) - set(self._lines) for name in re.findall(_NAME, line.code)}
        # The old tests do not count on a variable that their own set-up assigns afresh.
        assigned = (re.match(r"(?:this\.)?(\w+) = ", line.code) for line in old if line.indent)
        self._reset = {found[1] for found in assigned if found}
        self._writers: set[str] = set()

    def faults(self) -> Iterator[Line]:
        if unread := [line for line in self._lines if len(line.code) > MAX_LINE]:
            yield from unread
            return
        forbidden, patch = self._language.forbidden, self._language.patch
        undoes = any(_UNDOES.search(line.code) for line in self._lines)
        for line in self._lines:
            if forbidden.search(line.code) or (patch and not undoes and patch.search(line.code)):
                yield line
        if not self._language.declaration:
            return
        statements = outline.statements(self._lines)
        names = ChainMap(dict.fromkeys(("_", "module", "exports"), OWN))
        for statement in statements:
            self._declare(statement, names, in_test=False)
        for statement in statements:
            if (function := _FUNCTION.match(statement.head)) and any(self._writes(statement, names, set(), lent=True)):
                self._writers.add(function[1])
        for statement in statements:
            yield from self._writes(statement, names, _borrowed(statement))

    def _declarations(self, code: str) -> Iterator[re.Match[str]]:
        return self._language.declaration.finditer(code) if self._language.declaration else iter(())

    def _declare(self, statement: Statement, names: Names, *, in_test: bool) -> None:
        """What it declares for the statements beside it."""
        for line in statement.frame:
            for found in self._declarations(line.code):
                value = _GIVEN.match(line.code, found.end())
                if value or found.start() == 0 or not any(statement.bodies):
                    depth = _depth(value[1], statement, names) if value else OWN
                    for name in self._names_in(found):
                        names[name] = depth if in_test or line not in self._old or name in self._reset else SHARED

    def _names_in(self, declaration: re.Match[str]) -> set[str]:
        return set(re.findall(_NAME, " ".join(filter(None, declaration.groups())))) - self._imported

    def _writes(
        self, statement: Statement, outer: Names, borrowed: set[str], *, in_test: bool = False, lent: bool = False
    ) -> Iterator[Line]:
        """With `lent`, its parameters are taken to be shared."""
        names = outer.new_child()
        in_test = in_test or any(_A_TEST_BODY.search(line.code) for line in statement.frame)
        self._declare(statement, names, in_test=in_test)
        if _HAS_A_THIS.search(statement.head):
            names["this"] = OWN
        for line in statement.frame:
            visited = _VISITS.match(line.code)
            lends = lent or bool(visited and _is_shared(visited[1].strip("[]"), names))
            for found in self._declarations(line.code):
                if not _GIVEN.match(line.code, found.end()):
                    names.update(dict.fromkeys(self._names_in(found), NAMES_SHARED if lends else OWN))
            # The closing line of a long declaration, as in `} = require("a")`, assigns nothing that was there.
            closes = line.code[0] in ")]}" and re.match(r"(export )?(const|let|var|type) ", statement.head)
            code = re.sub(r"^[)\]}]+", "§", line.code) if closes else line.code
            pieces = [code, *(_IN_A_TEMPLATE.findall(line.text) if "`" in line.text else [])]
            if not _TYPES.match(code) and not all(all(self._allowed(piece, names, borrowed)) for piece in pieces):
                yield line
        for opener, body in zip(statement.frame, statement.bodies, strict=True):
            if opener.code in ("var (", "const ("):
                outer.update(self._members(body))
            elif re.search(r"\b(class|enum) ", opener.code):
                names.update(self._members(body))
            for inner in body:
                self._declare(inner, names, in_test=in_test)
            for inner in body:
                yield from self._writes(inner, names, borrowed, in_test=in_test)

    def _members(self, body: Sequence[Statement]) -> dict[str, int]:
        """Those that are declared by their bare names."""
        heads = (member.head for member in body if member.frame[0] not in self._old)
        return {found[1]: OWN for head in heads if (found := _MEMBER.match(head))}

    def _allowed(self, code: str, names: Names, borrowed: set[str]) -> Iterator[bool]:
        """For each thing that the line changes, whether it may."""
        code = _TYPED.sub(r"\1 =", code)
        for found in reversed(list(self._declarations(code))):
            code = f"{code[: found.start()]} § {code[found.end() :]}"
        code = _CAST_OR_MARKUP.sub(lambda found: found[1] or "", code)
        code = _DECLARES.sub("§", code)
        for write in (*_WRITE.finditer(code), *_CHANGE.finditer(code), *_ALSO_ASSIGNED.finditer(code)):
            # `Object.assign(a, b)` writes inside `a`.
            inside = "." if write.re is _CHANGE and not write[0].startswith("delete ") else ""
            yield _is_own(write["root"], write["rest"] + inside, names) or write["root"] + write["rest"] in borrowed
        # An assignment of any other shape has a target that cannot be told.
        yield not _ASSIGNS.search(_WRITE.sub("", code))
        for call in _CALL.finditer(code):
            if _CHANGES.search(call[2]):
                yield _is_own(call[1], call[2], names)
            elif call[1] in self._writers and call[2] == "(":
                arguments = code[call.end(2) :].split(",")
                yield not any(_is_shared(argument.strip(" &"), names) for argument in arguments)


def _is_own(root: str, rest: str, names: Names) -> bool:
    return len(re.findall(r"[.\[]", rest)) < names.get(root, SHARED)


def _depth(value: str, statement: Statement, names: Names) -> int:
    if _is_shared(value, names):
        return NAMES_SHARED
    literal = " ".join(line.code for line in statement.lines[:50]).partition("=")[2] if value[:1] in ("[", "{") else ""
    parts = re.findall(r"[\[:,] *([^\[\]{}:,]++)[,\]}]", literal.replace(",", ",,"))
    return HOLDS_SHARED if any(_is_shared(part.strip(), names) for part in parts) else OWN


def _is_shared(value: str, names: Names) -> bool:
    """Whether the value is another name for something shared. What a call returns is taken to be new."""
    path = _VALUE.match(value)
    if not path or path["root"] in ("true", "false", "nil", "null", "undefined"):
        return False
    if path["root"] in ("require", "import"):
        return "(" not in path["rest"].removeprefix('("")')
    is_a_literal = value[path.end("rest") :].startswith("{")
    return "(" not in path["rest"] and not is_a_literal and names.get(path["root"], SHARED) <= NAMES_SHARED


def _borrowed(statement: Statement) -> set[str]:
    """What it saves in a variable, and puts back from there when the test ends."""
    saved, restored = set(), set()
    for above, line in zip([statement.lines[0], *statement.lines], statement.lines, strict=False):
        pairs = re.findall(r"(?<![\w$.])([\w$.]++) *:?= *([\w$.]++) *(?:$|[;}])", line.code)
        saved.update(pairs)
        if _RESTORES.search(line.code) or (above.indent < line.indent and _RESTORES.search(above.code)):
            restored.update(pairs)
    return {target for target, copy in restored if (copy, target) in saved}
