import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from towline.agents.result import MAX_FINAL_CHARS, MAX_FINDINGS, MAX_TEXT_BYTES, read_report
from towline.core.reports import Finding, Malformed, PlanReport, Report, ReviewReport, TriageReport, WorkReport
from towline.settings.model import ROLES


def final(text="Report", **fields):
    return f"{text}\n\n```json\n{json.dumps(fields)}\n```\n"


APPROVAL = final(decision="approve")


def test_triage_tolerates_case_prefixes_and_extra_fields():
    text = final(decision=" Ready", kind="Kind/Bug", areas=["area/CLI", "cli"], gaps=["a", "b"], split=None, mood=1)
    assert read_report("triage", text) == TriageReport("ready", "Report", "bug", ("cli",), gaps="a\nb")


def test_a_duplicate_names_its_issue():
    assert read_report("triage", final(decision="duplicate", duplicate_of="#7")).duplicate_of == 7


def test_plan():
    assert read_report("plan", final(decision="proceed", base="dev")) == PlanReport("proceed", "Report", (), "dev")
    assert read_report("plan", final("", decision="ask", questions="Why?")) == PlanReport("ask", "", ("Why?",))


def test_review():
    findings = [{"severity": "Must-Fix", "text": "No", "path": "./a.py", "line": "3", "defer": "false"}]
    expected = ReviewReport("request_changes", "Report", (Finding("must_fix", "No", "a.py", 3),))
    assert read_report("review", final(decision="REQUEST_CHANGES", findings=findings)) == expected


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + APPROVAL.replace("\n", "\r\n").replace("json", "JSON ") + " \r\n",
        APPROVAL.replace("```", "~~~~"),
        final(final(decision="request_changes") + "```\nleft open", decision="approve", note="```json\n```"),
    ],
)
def test_the_last_block_counts(text):
    assert read_report("review", text).decision == "approve"


@pytest.mark.parametrize("text", ["", "Done.", final(name="package"), final(name="package") + "More."])
def test_for_coding_a_missing_block_means_done(text):
    assert read_report("dev", text) == read_report("fix", text) == WorkReport("done", text.strip())


def test_a_title_may_have_240_characters():
    assert read_report("dev", final(decision="done", title=f" {'é' * 240}\n")).title == "é" * 240


@pytest.mark.parametrize(
    ("role", "text"),
    [
        ("review", "I approve."),
        ("review", APPROVAL + "But do not merge."),
        ("review", APPROVAL.removesuffix("```\n")),
        ("review", "".join(f"> {line}\n" for line in APPROVAL.splitlines())),
        ("review", '```json\n{"decision": "request_changes", "decision": "approve"}\n```'),
        ("review", '```json\n["approve"]\n```'),
        ("review", "```json\n" + "[" * 100_000 + "\n```"),
        ("review", "x" * MAX_FINAL_CHARS + APPROVAL),
        ("review", final(decision="done")),
        ("review", final("", decision="request_changes")),
        ("review", final(decision="approve", findings=[{"severity": "blocker", "text": "a"}])),
        ("review", final(decision="approve", findings=["a"])),
        ("review", final(decision="approve", findings=[{"severity": "nit", "text": "a"}] * (MAX_FINDINGS + 1))),
        ("plan", final(decision="proceed", questions=["Which?"])),
        ("plan", final("", decision="ask", questions=[" "])),
        ("triage", final(decision="ready")),
        ("triage", final(decision="ready", kind="epic")),
        ("triage", final(decision="duplicate", duplicate_of=True)),
        *(("dev", final(decision="done", title=title)) for title in ("", " ", "a\nb", "a" * 241, 5)),
        ("dev", '```json\n{"decision": "ask",}\n```'),
        ("dev", final(decision="blocked") + "Sorry."),
        ("dev", final(questions=["Which?"])),
        ("investigate", "Findings"),
        ("investigate", final("", decision="done")),
        ("investigate", final(decision="blocked")),
    ],
    ids=lambda value: value[-40:],
)
def test_malformed(role, text):
    assert isinstance(read_report(role, text), Malformed)


def test_texts_are_scrubbed_bounded_and_storable():
    token = "ghp_" + "a1" * 18
    report = read_report(
        "dev", final(token + "é" * 99_000, decision="ask", title=token, questions=[f"{token}\0\ud800"])
    )
    assert "ghp_" not in repr(report)
    assert report.questions == ("[redacted]?",)
    assert len(report.text.encode()) <= MAX_TEXT_BYTES


keys = st.sampled_from(["kind", "title", "questions", "findings", "severity", "text", "line", "areas", "duplicate_of"])
scalars = st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from(["", "bug", "nit", "a\nb"])
values = st.recursive(scalars, lambda inner: st.lists(inner) | st.dictionaries(keys, inner), max_leaves=5)


@given(st.sampled_from(["ready", "duplicate", "ask", "done", "approve", "proceed"]), st.dictionaries(keys, values))
def test_any_block_gives_its_own_decision_or_is_malformed(decision, fields):
    for role in ROLES:
        report = read_report(role, final(decision=decision, **fields))
        assert isinstance(report, Malformed) or (isinstance(report, Report) and report.decision == decision)
