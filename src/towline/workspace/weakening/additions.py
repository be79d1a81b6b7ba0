"""Judges what was added to an existing test file. Only what is recognised is clean.

Recognised are a new test, assertion, helper, import, comment or table row, and further steps at the end of a test.
"""

import re
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from towline.workspace.weakening import shell
from towline.workspace.weakening.outline import Line, Statement, statements

_TEST = re.compile(
    r"((async )?def test|class (Test|\w+Tests?\b|\w+\([\w.]*TestCase)|func (\(.*\) )?(Test(?!Main\b)|Benchmark|Example)"
    r"|(await )?(t\.)?(test|it|specify|(RSpec\.|test\.)?describe|suite|context)(\.(each|concurrent|skipIf))?( \"|\()"
    r"|t\.Run\(|(public )?function test|TEST(_[FP]|_CASE)?\(|@test |test\w*\(\) *\{)"
)
_MARKS_A_TEST = re.compile(r"#\[(\w+::)?(rs)?test|#\[cfg\(test|@(Parameterized)?Test\b|@Nested|\[(Fact|Test|Theory)")
_GROUP = re.compile(r"\b(class|mod|describe|suite|context)\b")
_ASSERTION = re.compile(
    r"assert |(await |self\.|t\.|\$this->)?([aA]ssert[\w.]*!?|expect|require\.\w+|(EXPECT|ASSERT)_\w+)\("
    r"|(assert|refute)_\w+ |t\.(is|not|true|false|ok|equal|deepEqual|throws)\("
)
# An assertion that stands before old lines must leave their values as they are.
_ALTERS = re.compile(r":=|[\w\]] [-+*/|&]?= |\+\+|\.(clear|pop|shift|splice|remove|update|append|push|insert|sort)\(")
_PLAIN_CALL = re.compile(r"(?<![\w$.])([\w$]+)\(")
_ONLY_READS = re.compile(r"(?i:assert|expect)\w*|is_?\w*|all|any|abs|min|max|sum|round|type|repr|hasattr|not|in|approx")
_HELPER = re.compile(
    r"(?:(?:export|async|pub|public|private|protected|static|final) )*"
    r"(?:(?:def|class|fn|func|function|type|interface|struct|enum|void) (?:\(.*?\) )?|(?=\w+\(\) *\{))(\w+)"
    r"|(?:private|static) [\w<>\[\], ]*?(\w+)\("
)
_HELPER_MARK = re.compile(r"@[\w.]*(fixture|method|dataclass|contextmanager|property|cache|composite)\b|#\[derive")
_VALUE = re.compile(
    r"(?:(?:export|const|let|var|local|mut) |(?:private|static) [\w<>\[\], ]+ (?=\w+ =))*"
    r"(?:self\.)?(\w+)(?:\[\"\"\]|: [^=]+)? *:?=(?!=)(.*)"
)
_FUNCTION = re.compile(r" *(async )?(lambda\b|function\b|(\(\)|\w+) *=>)")
_CALL = re.compile(r"(?<![\w$])([\w$]+)\(")
_MAKES_A_VALUE = re.compile(
    r"[A-Z]\w+|dict|list|set|frozenset|tuple|range|str|bytes|object|compile|join|resolve|dirname|repeat|dedent|date"
    r"|datetime|timedelta|fileURLToPath|freeze|require"
    # These read, parse or convert.
    r"|loads?|dumps|safe_load|parse|stringify|read_(text|bytes)|readFileSync|with_(name|suffix)|joinpath|abspath|r?glob"
    r"|int|float|len|sorted|zip|enumerate|product|map|filter|from|of|asList|keys|values|items|entries|fromhex|encode"
    r"|decode|[lr]?strip|trim|split(lines)?|format|lower|upper|param|namedtuple|getLogger|fromisoformat|byte|new"
)
# Runners and shells act on these names without any test mentioning them.
_IMPLICIT = re.compile(
    r"(?i:set_?up|tear_?down|async(set|tear)|before|after|pytest|collect_ignore|load_tests)|__|TestMain|BASH"
    r"|(run|init|fail|failureException|PATH|IFS|ENV|SHELLOPTS)$"
)
_IMPORT = re.compile(r"(using [\w.]+;|require(_relative)? \"\"|#include .*|\"\";?|pass)$")
_OPENS_A_TABLE = re.compile(r"(\[|(^|[=,] ?)\(|(= ?|\}|\][\w.]+)\{)$")
_NOT_CASES = re.compile(r"(?i)skip|ignor|xfail|exclu|known|allow|accept|broken|flaky|expected\w* *=")
_LEAVES = re.compile(r"\b(return|yield|exit|exec|trap|goto|defer)\b(?! [1-9])|^set \+")


@dataclass
class Additions:
    """Compares the lines of a file, all of which are still there, with what it has become."""

    script: str | None
    """The old text, if the file is a shell script."""
    known: set[str] = field(default_factory=set)
    """The words of the old code. A helper of such a name could take the place of something that it uses."""
    in_new_tests: list[Line] = field(default_factory=list)

    @property
    def in_shell(self) -> bool:
        return self.script is not None

    def unrecognised(self, old: Sequence[Line], new: Sequence[Line]) -> list[Line]:
        self.known = {word for line in old for word in re.findall(r"\w+", line.code)}
        return list(self._compare(statements(old), statements(new), (), None))

    def _compare(
        self, old: list[Statement], new: list[Statement], openers: tuple[str, ...], parent: Statement | None
    ) -> Iterator[Line]:
        places: defaultdict[tuple[Line, ...], deque[int]] = defaultdict(deque)
        for number, statement in enumerate(new):
            for key in {tuple(statement.lines), tuple(statement.frame)}:
                places[key].append(number)
        position = 0
        for was in old:
            place = _next(places[tuple(was.lines)], position)
            place = _next(places[tuple(was.frame)], position) if place is None else place
            if place is None or was.frame != new[place].frame:
                # It was wrapped, decorated or given another owner.
                kept = {line for statement in old for line in statement.lines}
                later = (line for statement in new[position:] for line in statement.lines)
                yield next((line for line in later if line not in kept), was.frame[0])
                return
            if self.in_shell and place > position and shell.reads_the_last_status(was):
                yield new[position].frame[0]
            yield from self._strangers(new[position:place], openers)
            if was.lines != new[place].lines:
                for line, before, after in zip(was.frame, was.bodies, new[place].bodies, strict=True):
                    yield from self._compare(before, after, (*openers, line.code), was)
            position = place + 1
        if self.script and old and new[position:] and not shell.may_be_followed(old[-1], self.script):
            yield new[position].frame[0]
        yield from self._ending(new[position:], openers, parent)

    def _ending(self, added: list[Statement], openers: tuple[str, ...], parent: Statement | None) -> Iterator[Line]:
        """Steps after the last line of a test come too late to change what that line finds."""
        ends_a_test = self.in_shell
        if parent:
            ends_a_test = _is_test(parent) and not _GROUP.search(parent.head) and openers[-1][-1] not in "[(,"
        # A script's verdict is that of its last command.
        if self.in_shell and added and not (shell.is_assertion(added[-1]) or _is_test(added[-1], in_shell=True)):
            yield added[-1].frame[0]
        yield from self._strangers([s for s in added if not (ends_a_test and _is_step(s))], openers)

    def _strangers(self, added: Sequence[Statement], openers: tuple[str, ...]) -> Iterator[Line]:
        for statement in added:
            if not self._is_recognised(statement, openers):
                yield statement.frame[0]

    def _is_recognised(self, statement: Statement, openers: tuple[str, ...]) -> bool:
        outer, head = _outside_brackets(statement), statement.head[:500]
        if outer is None or not head:
            return False
        if openers and _OPENS_A_TABLE.search(openers[-1]) and not self.in_shell:
            # A row added to what an assertion expects or accepts is no new case.
            return not any(_ASSERTION.match(line) or _NOT_CASES.search(line) for line in openers)
        if self.in_shell and shell.is_assertion(statement):
            return True
        if re.search(r";\s*[^\s;]|[-+&|,=?.]$", outer) or (openers and openers[-1][-1] in "(,"):
            return False
        if _is_test(statement, in_shell=self.in_shell):
            self.in_new_tests += statement.lines
            return True
        if _ASSERTION.match(head) and not self.in_shell:
            code = " ".join(line.code for line in statement.lines)
            strange = set(_PLAIN_CALL.findall(code)) - self.known
            return not _ALTERS.search(code) and all(
                _ONLY_READS.fullmatch(n) or _MAKES_A_VALUE.fullmatch(n) for n in strange
            )
        return bool(_IMPORT.match(head)) or self._is_helper(statement, outer)

    def _is_helper(self, statement: Statement, outer: str) -> bool:
        code = " ".join(line.code for line in statement.lines)
        if definition := _HELPER.match(statement.head[:500]):
            name = definition[1] or definition[2]
            harmless = all(map(_HELPER_MARK.match, statement.decorators)) and not re.search(
                r"autouse|fixture\(.*\bname=", code
            )
        elif value := _VALUE.match(outer[:500]):
            # Its right side runs, so it may only build a value. In a shell, a second word would be a command.
            name = value[1]
            builds = _FUNCTION.match(value[2]) or all(map(_MAKES_A_VALUE.fullmatch, _CALL.findall(code)))
            harmless = " " not in value[2] if self.in_shell else bool(builds) and not re.search(r"=(?![>=])", value[2])
        else:
            return False
        is_snapshot = outer.startswith("exports[")
        return harmless and (is_snapshot or name not in self.known) and not _IMPLICIT.match(name)


def _next(places: deque[int], position: int) -> int | None:
    while places and places[0] < position:
        places.popleft()
    return places[0] if places else None


def _is_test(statement: Statement, *, in_shell: bool = False) -> bool:
    if in_shell and statement.head.startswith("test "):
        return False
    marks = statement.decorators
    named = bool(_TEST.match(statement.head[:500])) and not any("fixture" in mark for mark in marks)
    return named or any(map(_MARKS_A_TEST.match, marks))


def _is_step(statement: Statement) -> bool:
    # A function is hoisted over the lines before it.
    if _HELPER.match(statement.head[:500]) or _outside_brackets(statement) is None:
        return False
    return not any(_LEAVES.search(line.code) for line in statement.lines)


def _outside_brackets(statement: Statement) -> str | None:
    """Its frame with all brackets emptied, or None if it leaves one open, or closes one that it did not open."""
    frame = set(map(id, statement.frame))
    outer, depth = [], 0
    for line in statement.lines:
        for piece in re.split(r"([()\[\]{}])", line.code):
            depth -= piece in (")", "]", "}")
            if depth < 0:
                return None
            if depth == 0 and id(line) in frame:
                outer.append(piece)
            depth += piece in ("(", "[", "{")
    return None if depth else "".join(outer).replace("exports[]", 'exports[""]')
