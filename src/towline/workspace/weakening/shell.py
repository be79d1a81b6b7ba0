"""What the commands of a shell test do to its exit status."""

import re
from collections.abc import Sequence

from towline.workspace.weakening.outline import Line, Statement

_TEST = re.compile(r"(! )?((e|f)?grep|diff|cmp|assert\w*|jq -e|test|\[\[?) ")
_FAILS = re.compile(r"(\{ *)?((echo|printf) [^;]*; *)*((exit|return) [1-9]\d?|false|(fail|die)\b[^;]*)[; }]*$")
_GUARD = re.compile(r"if [^;]*; then;? (.*); fi$")
_WRITES = re.compile(r">(?! ?/dev/null|&[12])|(?<![&>])&(?!&)")
_WRITES_WITHIN = re.compile(r"(\$\(|`)[^()`]{0,500}(\b(tee|rm|mv|cp|ln|touch|sed -i) |(?<!2)> ?(?!/dev/null)[\w$./])")
_LEAVES = re.compile(r"\b(return|exit|exec|trap)\b(?! [1-9])|^set \+")
_FUNCTION = re.compile(r"(?:function ([\w-]+)|([\w-]+) ?\(\))")
_STRICT = re.compile(r"(?m)\A#!.*(sh -\w*e|bats)|^set( -\w+| \w+)*? -(\w*e|o errexit)|^@test ")
_RELAXED = re.compile(r"\bset( [-+]?\w+)*? \+(\w*e|o errexit)")


def is_assertion(statement: Statement) -> bool:
    code = _joined(statement)
    if len(code) > 2000 or _WRITES.search(code) or any(_WRITES_WITHIN.search(line.text) for line in statement.lines):
        return False
    if guard := _GUARD.match(code):
        return bool(_FAILS.match(guard[1]))
    command, _, otherwise = (part.strip() for part in code.partition("||"))
    if ";" in command or _LEAVES.search(command) or (otherwise and not _FAILS.match(otherwise)):
        return False
    checks = [_TEST.match(part.rpartition("|")[2].strip()) for part in command.split("&&")]
    if otherwise and command.startswith(("./", "sh ", "bash ", '""')):
        return True
    # `[ 1 = 1 ]` is `true` by another name.
    varies = re.search(r"\$|`| -[defhLrswx] ", statement.lines[0].text)
    return all(check and (varies or check[2] not in ("test", "[", "[[")) for check in checks)


def may_be_followed(last: Statement, script: str) -> bool:
    """Whether a failure of what was the last command still fails the test once others come after it."""
    code = _joined(last)[-2000:]
    if _FUNCTION.match(last.head) or last.head.startswith("@test ") or re.match(r"assert[A-Z]", code):
        return True  # a definition cannot fail, and shUnit2's assertions record their own failures
    if ending := re.search(
        r"(?:\|\||; then;?) [^|]*?\b(exit [1-9]\d?|return [1-9]\d?|fail|die)\b[^;|]*(; *(\}|fi))*$", code
    ):
        exits = rf"(?m)^(function )?{ending[1]}\b[^{{}}]{{0,9}}\{{([^{{}}]|\$\{{\w+\}}){{0,500}}\bexit [1-9]"
        if ending[1] not in ("fail", "die") or re.search(exits, script):
            return True
    # `set -e` ignores a command that is negated, or that stands before `&&`.
    ignored = any(re.search(r"(^|; *)! |&&", re.sub(r"\[\[.*?\]\]", "", line.code[:2000])) for line in last.lines)
    return bool(_STRICT.search(script)) and not _RELAXED.search(script) and not ignored


def reads_the_last_status(statement: Statement) -> bool:
    return bool(re.search(r"\$\{?(\?|PIPESTATUS)|^(exit|return)$", statement.frame[0].text.strip()))


def rebindings(before: str, added: Sequence[Line]) -> list[str]:
    """Functions are global wherever they are defined, so one inside a new test can replace a command of the old."""
    known = set(re.findall(r"[\w-]+", before))
    return [
        line.text
        for line in (added if before else [])
        if re.search(r"\b(alias|eval|unset -f|enable -n)\b", line.code)
        or (line.indent and any((found[1] or found[2]) in known for found in _FUNCTION.finditer(line.code[:2000])))
    ]


def _joined(statement: Statement) -> str:
    return "; ".join(line.code for line in statement.lines)
