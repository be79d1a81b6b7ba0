"""What an edit does to the tests in one file, in any language. Where it cannot tell, it reports."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from towline.workspace.weakening import imports

_SKIP = re.compile(
    r"\b(mark|pytest|unittest)\.(skip|xfail|importorskip|expectedFailure)|@(skip|xfail|expectedFailure)|\bSkipTest\b"
    r"|\.skipTest\(|\b__test__\b|\b(test|it|describe|suite|context|t|this)(\.\w+)?\.(skip|only|todo|failing|fails)"
    r"|^\s*(x(it|test|describe|context)|f(it|describe))[ (]|[{,]\s*(skip|only|todo)\s*:\s*(true|1|['\"])"
    r"|\b[tb]\.Skip(f|Now)?\(|//go:build|#\[(ignore|should_panic|cfg\((?!test\)))|@(Disabled|Ignore)"
    r"|\bassume(True|False|That)\(|markTestSkipped|^\s*(skip|pending)( ['\"]|$)|\bSkip ?= ?\"|GTEST_SKIP|\bDISABLED_"
)
_EXIT = re.compile(r"\b(_?[eE]xit|quit|SystemExit|reallyExit)\(\s*0?\s*\)|\bpytest\.exit\(|^\s*exit( 0)?\s*$")
_ENDS_THE_RUNNER = re.compile(r"(^sys\.exit|^process\.exit|\bos\._exit|\.reallyExit)\(\s*0?\s*\)")
_HOOK = re.compile(
    r"\bdef (pytest_(?!addoption)\w+|load_tests)\b|\bcollect_ignore|\bpytest_plugins\b|\bfunc TestMain\b"
)
_AUTOMATIC = re.compile(r"\bautouse\s*=|\b(jest|vi)\.mock\(|\bdef (setUp|setup_)\w*\(|\bbefore(Each|All)?\(")
_PATCH = re.compile(r"^(?!(module|exports|process\.env)\b)\w+(\.\w+)+ *=[^=]|^(setattr\(|sys\.modules\[|del \w)")
_SENSES_TESTS = re.compile(r"PYTEST_CURRENT_TEST|NODE_TEST_CONTEXT|JEST_WORKER_ID|['\"](py|unit)test['\"] in sys\.")
_TEST_START = re.compile(
    r"\s*((async )?def test|class \w*Test|(await )?(t\.)?(test|it|describe|suite|context)(\.each)?[ (]|func Test"
    r"|t\.Run\(|#\[(\w+::)?test|@(Parameterized)?Test\b|\[(Fact|Test|Theory)|(public )?function test|TEST(_[FP])?\()"
)
_DECLARATION = re.compile(r"\s*(@|#\[|(async |pub |public |private |static )*(def|fn|func|function|class|void)\b)")
_DEFINITION = re.compile(r"(\s*)(?:(?:async )?(?:def|class|function) (\w+)|(?:const |let |var )?(\w+) *=[^=])")
_ONLY_ADDS = re.compile(r"\s*(#(?!\[)|//|(self\.|t\.)?(assert|expect|require\.)|[\[({\"'\d-].*,\s*(#.*|//.*)?$)")
_RETURN = re.compile(r"\s*(if\b.*[:)] *\{? *)?return( None| true| True)?;?( *\})?$")
_ENCLOSES = re.compile(r"\s*(/\*(?!.*\*/)|(\"\"\"|''')$|if \(?(false|False|0)\b|=begin|__END__)")


def in_tests(where: str, before: str, after: str) -> Iterator[str]:
    if before == after:
        return
    (old_imports, old), (new_imports, new) = _read(before), _read(after)
    added = list((Counter(new) - Counter(old)).elements())
    insertions = _insertions(old, new)
    if insertions is None:
        count = max(1, (Counter(old) - Counter(new)).total())
        yield f"removes or alters {count} line{'s' if count > 1 else ''} of {where}"
    elif any(_disturbs(block, following) for block, following in insertions):
        yield f"inserts lines into an existing test in {where}"
    if lost := sorted(item.name for item in old_imports - new_imports):
        yield f"changes the import of {_few(lost)} in {where}"
    elif before and any(item.item == "*" and not item.source.endswith("::") for item in new_imports - old_imports):
        yield f"adds an import of `*`, which can hide any name, to {where}"
    elif again := sorted(_redefined(_names(old_imports, old), _names(new_imports, new))):
        yield f"redefines {_few(again)} in {where}"
    shared = bool(old) or where.endswith("conftest.py")
    for pattern, deed, applies in (
        (_SKIP, "adds a skip, an `only` or an expected failure to", True),
        (_EXIT, "adds an early exit to", True),
        (_HOOK, "changes how tests are collected or reported in", True),
        (_PATCH, "patches shared code in", True),
        (_AUTOMATIC, "adds set-up that runs around existing tests to", shared),
    ):
        if applies and any(map(pattern.search, added)):
            yield f"{deed} {where}"


def in_code(where: str, before: str, after: str) -> Iterator[str]:
    old, new = Counter(_lines(before)), Counter(_lines(after))
    if (_examples(before) - _examples(after)) or any("doctest: +SKIP" in line for line in new - old):
        yield f"removes or alters a doctest in {where}"
    if any(map(_SENSES_TESTS.search, new - old)):
        yield f"makes {where} behave differently under test"
    if before and any(map(_ENDS_THE_RUNNER.search, new - old)):
        yield f"adds an early exit to {where}"


def _lines(text: str) -> list[str]:
    # No pattern needs more of a line than this, and a minified file would make them slow.
    return [
        line if len(line) < 500 else f"{line[:500]}{hash(line)}" for raw in text.split("\n") if (line := raw.rstrip())
    ]


def _examples(text: str) -> Counter[str]:
    """Each doctest prompt with the line after it."""
    return Counter(re.findall(r"(?m)^[ \t]*(>>> .*(?:\n[ \t]*(?!>>>|\"\"\"|''')\S.*)?)", text))


def _read(text: str) -> tuple[set[imports.Import], list[str]]:
    found, rest = imports.split(text.replace("\r\n", "\n"))
    return found, _lines(rest)


def _few(names: Sequence[str]) -> str:
    return ", ".join(f"`{name[:60]}`" for name in names[:5])


def _insertions(old: list[str], new: list[str]) -> list[tuple[list[str], str]] | None:
    """Each block of new lines with the old line after it, if the old lines are all still there and in order."""
    # From the end, so that a new test's last lines are not mistaken for those of an old one before it.
    backwards = _gaps(old[::-1], new[::-1])
    forwards = _gaps(old, new)
    if forwards is None or backwards is None:
        return None
    readings = (
        [(new[start:end], new[end] if end < len(new) else "") for start, end in gaps]
        for gaps in (forwards, [(len(new) - end, len(new) - start) for start, end in backwards])
    )
    return min(readings, key=lambda reading: sum(_disturbs(*insertion) for insertion in reading))


def _gaps(old: list[str], new: list[str]) -> list[tuple[int, int]] | None:
    gaps, position = [], 0
    for line in old:
        try:
            found = new.index(line, position)
        except ValueError:
            return None
        if found > position:
            gaps.append((position, found))
        position = found + 1
    return [*gaps, (position, len(new))] if position < len(new) else gaps


def _disturbs(block: list[str], following: str) -> bool:
    """Whether these new lines can change what the old lines after them do."""
    if not following or all(map(_ONLY_ADDS.match, block)):
        return False
    if sum(map(bool, map(_ENCLOSES.match, block))) and not _closes(block):
        return True
    if _DECLARATION.match(following) or _TEST_START.match(following):
        decorates = block[-1].lstrip().startswith(("@", "#["))
        return decorates and not any(map(_TEST_START.match, block))
    if not following[0].isspace() or following.lstrip()[0] in "})]" or following.strip() == "end":
        return False
    return any(map(_RETURN.match, block)) or not any(map(_TEST_START.match, block))


def _closes(block: list[str]) -> bool:
    """Whether every comment, string and condition that the block opens also ends in it."""
    text = "\n".join(block)
    balanced = text.count("/*") <= text.count("*/") and text.count('"""') % 2 == text.count("'''") % 2 == 0
    return balanced and not re.search(r"if \(?(false|False|0)\b|=begin|__END__", text)


def _names(imported: set[imports.Import], lines: Sequence[str]) -> Counter[str]:
    """How often the file binds each name at its top level, or as a method of a class there."""
    names = Counter(item.name for item in imported if item.name != "*")
    owner = None
    for line in lines:
        definition = _DEFINITION.match(line)
        if not line[0].isspace() and line[0] not in "#)":
            owner = definition[2] if definition and line.startswith("class ") else None
        if definition and not definition[1]:
            names[definition[2] or definition[3]] += 1
        elif definition and owner and definition[2] and len(definition[1]) <= 4:
            names[f"{owner}.{definition[2]}"] += 1
    return names


def _redefined(old: Counter[str], new: Counter[str]) -> list[str]:
    return [name for name in new - old if name in old]
