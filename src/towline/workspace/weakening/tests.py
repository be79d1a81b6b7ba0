"""What an edit does to the tests in one file, in any language. Where it cannot tell, it reports."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise

from towline.workspace.weakening import imports, outline, reach
from towline.workspace.weakening.additions import Additions
from towline.workspace.weakening.outline import Line
from towline.workspace.weakening.quoting import quote

# These see code without its comments, and with every string as "".
_SKIP = re.compile(
    r"\b(mark|pytest|unittest)\.(skip|xfail|importorskip|expectedFailure)|@(skip|xfail|expectedFailure)|\bSkipTest\b"
    r"|\.skipTest\(|\b__test__\b|\b(test|it|describe|suite|context|t|this)(\.\w+)?\.(skip|only|todo|failing|fails)"
    r"|^(x(it|test|describe|context)|f(it|describe))[ (]|^(skip|only): true|^pytestmark\b.*\b(skip|xfail)"
    r"|\b(test|it|describe|suite)\([^(){]*\{([^{}]*,)? *(skip|only|todo) *: *(true|1|\")"
    r"|\b[tb]\.Skip(f|Now)?\(|#\[(ignore|should_panic|cfg\((?!test\)))|@(Disabled|Ignore)"
    r"|\bassume(True|False|That)\(|markTestSkipped|^(skip|pending)( \"|$)|\bSkip ?= ?\"|GTEST_SKIP|\bDISABLED_"
)
_CONDITIONAL = re.compile(
    r"\b(skip(if|If|Unless)|assume(True|False|That)|cfg)\((?!([tT]rue|[fF]alse|\d|not False|any\(\))\W)"
    r"|\bimportorskip\b|#\[should_panic|@DisabledOn"
)
_GUARD = re.compile(r"(if|except)\b(?! \(?([tT]rue|1)\b)")
_DIRECTIVE = re.compile(r"\s*(//go:build|// ?\+build|#!(?!.*\b(\w*sh|python[\d.]*|node|bats|ruby|perl)\b))")
_EXIT = re.compile(
    r"(\b(sys|os|process|System)\.|(?<![\w.]))(_?[eE]xit|quit|SystemExit|reallyExit)\(\s*0?\s*\)|\bpytest\.exit\("
    r"|^exit!?( 0)?$|\bexitCode *= *0"
)
_HOOK = re.compile(
    r"\bdef (pytest_(?!addoption)\w+|load_tests)\b|\bcollect_ignore|\bpytest_plugins\b|\bfunc TestMain\b"
)
_AUTOMATIC = re.compile(r"\bautouse\s*=|\bdef (setUp|setup_)\w*\(|\bbefore(Each|All)?\(")
_HOISTED = re.compile(r"\b(jest|vi)\.mock\(")
_DEFINITION = re.compile(r"(\s*)(?:(?:async )?(?:def|class|function) (\w+)|(?:const |let |var )?(\w+) *=[^=])")


def in_tests(where: str, before: str, after: str) -> Iterator[str]:
    if before == after:
        return
    (old_imports, old), (new_imports, new) = (imports.split(text.replace("\r\n", "\n")) for text in (before, after))
    old_lines, new_lines = outline.filled_lines(old), outline.filled_lines(new)
    if gone := _gone(old_lines, new_lines):
        yield f"removes or alters {len(gone)} line{'s' if len(gone) > 1 else ''} of {where}: {quote(gone[0])}"
    if lost := sorted(item.name for item in old_imports - new_imports):
        yield f"changes the import of {_few(lost)} in {where}"
    elif before and any(item.item == "*" and not item.source.endswith("::") for item in new_imports - old_imports):
        yield f"adds an import of `*`, which can hide any name, to {where}"
    elif again := sorted(_redefined(_names(old_imports, old_lines), _names(new_imports, new_lines))):
        yield f"redefines {_few(again)} in {where}"
    elif where.endswith("conftest.py") and (unused := imports.unused(new_imports - old_imports, new)):
        yield f"imports {_few(unused)} into {where}, where it may act as a hook or a fixture"
    elif hiding := imports.hiding(new_imports - old_imports, old):
        yield f"imports {_few(hiding)} into {where}, which had it from elsewhere"
    if old_lines and (directive := next(filter(_DIRECTIVE.match, Counter(new_lines) - Counter(old_lines)), None)):
        yield f"changes whether {where} runs: {quote(directive)}"
    if (family := outline.family_of(where, before or after)) != "rows":
        old_code, new_code = (list(outline.read_lines(text, family)) for text in (old, new))
        if not gone and (hidden := Counter(old_code) - Counter(new_code)):
            line = next(iter(Counter(new_lines) - Counter(old_lines)), next(iter(hidden)).text)
            yield f"turns code in {where} into a comment or string, or joins it to another line: {quote(line)}"
            gone = [line]
        script = before if family == "shell" else None
        found = list(_in_additions(where, old_code, new_code, script, intact=not gone))
        yield from found
        try:
            lines = reach.beyond_its_own(where, family, before, after, _added(old_code, new_code))
        except reach.Unreadable as reason:
            yield f"changes {where}, which cannot be judged because {reason}"
        else:
            if lines and not gone and not any(finding.endswith(quote(lines[0])) for finding in found):
                yield f"may change what other tests use, in {where}: {quote(lines[0])}"


def _in_additions(where: str, old: list[Line], new: list[Line], script: str | None, *, intact: bool) -> Iterator[str]:
    additions = Additions(script)
    strangers = additions.unrecognised(old, new) if old else []
    shared = bool(old) or where.endswith("conftest.py")
    # What a new test does for itself alone leaves the old ones as they were.
    own = set(map(id, additions.in_new_tests if shared else new))
    added = _added(old, new)
    guarded = {id(line) for above, line in pairwise(new) if _GUARD.match(above.code) and line.indent > above.indent}
    excused = {id(line) for line in added if id(line) in guarded or _CONDITIONAL.search(line.code[:500])} & own
    skips = _added(old, [line for line in new if id(line) not in excused])
    unowned = _added(old, [line for line in new if id(line) not in own])
    named = set()
    for pattern, deed, lines in (
        (_SKIP, "adds a skip, an `only` or an expected failure to", skips),
        (_EXIT, "adds an early exit to", added if script is None else []),
        (_HOOK, "changes how tests are collected or reported in", added),
        (_HOISTED, "patches shared code in", added if old else []),
        (_AUTOMATIC, "adds set-up that runs around existing tests to", unowned),
    ):
        if line := next((line for line in lines if pattern.search(line.code[:500])), None):
            named.add(line)
            yield f"{deed} {where}: {quote(line.text)}"
    if intact and strangers and strangers[0] not in named:
        yield f"inserts lines that may affect the existing tests into {where}: {quote(strangers[0].text)}"


def _few(names: Sequence[str]) -> str:
    return ", ".join(f"`{name[:60]}`" for name in names[:5])


def _gone(old: list[str], new: list[str]) -> list[str]:
    """The old lines that are missing, or else the first that is out of order."""
    rest = iter(new)
    moved = next(([line] for line in old if line not in rest), [])
    return list((Counter(old) - Counter(new)).elements()) or moved


def _added(old: list[Line], new: list[Line]) -> list[Line]:
    # Every copy of a line that became more frequent, since which of them is the new one cannot be told.
    more = Counter(new) - Counter(old)
    return [line for line in new if line in more]


def _names(imported: set[imports.Import], lines: Sequence[str]) -> Counter[str]:
    """How often the file binds each name at its top level, or as a method of a class there."""
    names = Counter(item.name for item in imported if item.name != "*")
    owner = None
    for line in lines:
        definition = _DEFINITION.match(line[:500])
        if not line[0].isspace() and line[0] not in "#)":
            owner = definition[2] if definition and line.startswith("class ") else None
        if definition and not definition[1]:
            names[definition[2] or definition[3]] += 1
        elif definition and owner and definition[2] and len(definition[1]) <= 4:
            names[f"{owner}.{definition[2]}"] += 1
    return names


def _redefined(old: Counter[str], new: Counter[str]) -> list[str]:
    return [name for name in new - old if name in old]
