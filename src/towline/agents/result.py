"""Reads an agent's final text: Markdown for people, then one fenced `json` block. One parser serves every driver."""

import json
import re
from collections.abc import Callable
from typing import Any, TypeVar, get_args

from towline.core.reports import Finding, Malformed, PlanReport, Report, ReviewReport, TriageReport, WorkReport
from towline.settings.model import ActionableKind, Role
from towline.text.layout import plain_lines
from towline.text.secrets import scrub
from towline.text.shorten import shorten

MAX_FINAL_CHARS = 2_000_000
MAX_TEXT_BYTES = 60_000
MAX_FIELD_BYTES = 4_000
MAX_TITLE_CHARS = 240
MAX_ITEMS = 20
MAX_FINDINGS = 100

_KINDS = (*get_args(ActionableKind), "question", "investigation")
_TRIAGE_TEXTS = ("reproduction", "blast_radius", "scope", "how_to_test", "gaps", "next_step")
# No line of JSON starts with a fence, so the last opener is found without parsing the report, which may be broken.
_OPENER = re.compile(r"^[ \t]*+(`{3,}+|~{3,}+)[ \t]*+json[ \t]*+\n", re.IGNORECASE | re.MULTILINE)

Fields = dict[str, Any]
Word = TypeVar("Word", bound=str)


class _Invalid(Exception):
    """Its message is for the agent, which gets one chance to correct the block."""


def _no_repeats(pairs: list[tuple[str, Any]]) -> Fields:
    fields = {key.strip().lower(): value for key, value in pairs}
    if len(fields) < len(pairs):
        raise _Invalid("the json block gives a field twice")
    return fields


def _split(final_text: str, optional: bool) -> tuple[str, Fields | None]:
    openers = list(_OPENER.finditer(final_text))
    if not openers:
        return final_text, None
    opener = openers[-1]
    rest = final_text[opener.end() :]
    closer = re.search(rf"(?<!{opener[1][0]}){opener[1]}{opener[1][0]}*+[ \t]*+$", rest, re.MULTILINE)
    source, after = (rest[: closer.start()], rest[closer.end() :]) if closer else (rest, "")
    # Where the block may be left out, a report can just as well show some JSON of the project's own.
    ends_the_text = not after.strip()
    if optional and not re.search(
        r"""(?i)\bdecision["']?\s*+:""" + ends_the_text * r'|\A\s*+\{\s*+"(?:title|questions)"', source
    ):
        return final_text, None
    if not closer or not ends_the_text:
        raise _Invalid("the json block must be closed, and nothing may follow it")
    try:
        fields = json.loads(source, object_pairs_hook=_no_repeats)
    except (ValueError, RecursionError) as error:
        raise _Invalid(f"the json block is not valid JSON: {error}") from error
    if not isinstance(fields, dict):
        raise _Invalid("the json block must hold one object")
    return final_text[: opener.start()], fields


def _clean(text: str, limit_bytes: int = MAX_FIELD_BYTES) -> str:
    # JSON can spell NUL and half a surrogate pair, and no database stores those.
    return shorten(scrub(text.replace("\0", "").encode(errors="replace").decode()).strip(), limit_bytes)


def _text(fields: Fields, key: str) -> str:
    return _clean("\n".join(_strings(fields, key)))


def _strings(fields: Fields, key: str) -> list[str]:
    value = fields.get(key)
    items = [] if value is None else value if isinstance(value, list) else [value]
    if not all(isinstance(item, str) for item in items):
        raise _Invalid(f'"{key}" may hold only text')
    return [item for item in items if item.strip()]


def _texts(fields: Fields, key: str) -> tuple[str, ...]:
    return tuple(filter(None, map(_clean, _strings(fields, key)[:MAX_ITEMS])))


def _spelled(value: object, key: str) -> str:
    return re.sub(r"[ -]", "_", value.strip().lower().removeprefix(f"{key}/")) if isinstance(value, str) else ""


def _one_of(fields: Fields, key: str, *choices: Word) -> Word:
    word = _spelled(fields.get(key), key)
    for choice in choices:
        if choice == word:
            return choice
    raise _Invalid(f'"{key}" must be one of: {", ".join(choices)}')


def _number(value: object) -> int | None:
    found = re.fullmatch(r"#?([1-9][0-9]{0,8})", str(value).strip()) if isinstance(value, int | str) else None
    return int(found[1]) if found else None


def _questions(fields: Fields, text: str, asks: bool) -> tuple[str, ...]:
    questions = _texts(fields, "questions")
    if asks and not (questions or text):
        raise _Invalid('"questions" must say what you need to know')
    return questions


def _triage(fields: Fields, text: str) -> TriageReport:
    decision = _one_of(fields, "decision", *get_args(TriageReport.__annotations__["decision"]))
    has_kind = decision == "ready" or _spelled(fields.get("kind"), "kind") in _KINDS
    duplicate_of = _number(fields.get("duplicate_of")) if decision == "duplicate" else None
    if decision == "duplicate" and not duplicate_of:
        raise _Invalid('"duplicate_of" must be the number of the other issue')
    return TriageReport(
        decision,
        text,
        kind=_one_of(fields, "kind", *_KINDS) if has_kind else None,
        areas=tuple(dict.fromkeys(area.lower().removeprefix("area/") for area in _texts(fields, "areas"))),
        questions=_questions(fields, text, decision == "needs_info"),
        duplicate_of=duplicate_of,
        split=_texts(fields, "split"),
        **{key: _text(fields, key) for key in _TRIAGE_TEXTS},
    )


def _plan(fields: Fields, text: str) -> PlanReport:
    decision = _one_of(fields, "decision", *get_args(PlanReport.__annotations__["decision"]))
    questions = _questions(fields, text, decision == "ask")
    if decision == "proceed" and questions:
        raise _Invalid('"proceed" cannot come with questions: decide "ask", or leave them out')
    return PlanReport(decision, text, questions, _text(fields, "base") or None)


def _title(fields: Fields) -> str | None:
    if (title := fields.get("title")) is None:
        return None
    if not isinstance(title, str) or len((title := title.strip()).splitlines()) != 1 or len(title) > MAX_TITLE_CHARS:
        raise _Invalid(f'"title" must be one line of 1 to {MAX_TITLE_CHARS} characters')
    return _clean(title)[:MAX_TITLE_CHARS] or None


def _work(fields: Fields, text: str) -> WorkReport:
    decision = _one_of(fields, "decision", *get_args(WorkReport.__annotations__["decision"]))
    # Work that is not done is not published, so an empty title beside a question does no harm.
    title = _title(fields) if decision == "done" or fields.get("title") else None
    return WorkReport(decision, text, title, _questions(fields, text, decision == "ask"))


def _investigation(fields: Fields, text: str) -> WorkReport:
    decision = _one_of(fields, "decision", "done", "ask", "refuse")
    if decision == "done" and not text:
        raise _Invalid("the report must come before the json block")
    return _work({"decision": decision, "questions": fields.get("questions")}, text)


def _finding(fields: object) -> Finding:
    if not isinstance(fields, dict) or not (text := _text(fields, "text")):
        raise _Invalid('each finding must be an object with "severity" and "text"')
    severity = _one_of(fields, "severity", *get_args(Finding.__annotations__["severity"]))
    path = _text(fields, "path").removeprefix("./") or None
    return Finding(severity, text, path, _number(fields.get("line")), fields.get("defer") is True)


def _review(fields: Fields, text: str) -> ReviewReport:
    decision = _one_of(fields, "decision", *get_args(ReviewReport.__annotations__["decision"]))
    findings = [] if fields.get("findings") is None else fields["findings"]
    # Dropping the surplus could drop the one finding that blocks the merge.
    if not isinstance(findings, list) or len(findings) > MAX_FINDINGS:
        raise _Invalid(f'"findings" must be a list of at most {MAX_FINDINGS}')
    if decision == "request_changes" and not (findings or text):
        raise _Invalid('"findings" must say what to change')
    return ReviewReport(decision, text, tuple(map(_finding, findings)))


_READERS: dict[Role, Callable[[Fields, str], Report]] = {
    "triage": _triage,
    "plan": _plan,
    "dev": _work,
    "fix": _work,
    "review": _review,
    "investigate": _investigation,
}


def read_report(role: Role, final_text: str) -> Report | Malformed:
    if len(final_text) > MAX_FINAL_CHARS:
        return Malformed(f"the final text is over {MAX_FINAL_CHARS:,} characters")
    writes_code = role in ("dev", "fix")
    try:
        text, fields = _split(plain_lines(final_text), optional=writes_code)
        if fields is None and not writes_code:
            raise _Invalid("the text must end in a fenced json block")
        return _READERS[role]({"decision": "done"} if fields is None else fields, _clean(text, MAX_TEXT_BYTES))
    except _Invalid as problem:
        return Malformed(str(problem))
