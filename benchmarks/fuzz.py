"""Coverage-guided fuzzing of Towline's own parsers. Needs `pip install atheris`.

    python benchmarks/fuzz.py commands|results|tasks|blocks [SECONDS]

An input that raises, breaks a rule below or takes over 10 s is saved in the working directory.
"""

import re
import sys
from contextlib import suppress

import atheris

with atheris.instrument_imports(include=["towline"]):
    from towline.agents.result import read_report
    from towline.core.commands import parse
    from towline.core.reports import Malformed
    from towline.core.tasklist import read_tasks, tick
    from towline.errors import Refusal
    from towline.text import markers
    from towline.text.defuse import defuse
    from towline.text.layout import plain_lines

MENTIONS = ("@bot",)
REPO = "acme/widgets"
MARKDOWN = ["\n", "\n\n", "\r\n", "\r", "> ", "- ", "1. ", "    ", "\t", "`", "```", "~~~", "<!--", "-->", "<code>"]
MARKDOWN += ["</code>", "<details>", "[", "](", ")", "![", "]: ", "|", "|-|", "\\", "&#47;", "\u200b", "\ufeff", "**"]
FIELDS = ["decision", "kind", "questions", "findings", "severity", "text", "path", "line", "title", "duplicate_of"]
VALUES = ["approve", "request_changes", "ready", "duplicate", "proceed", "ask", "done", "bug", "must_fix"]
WORDS = {
    "commands": ["/run", "/oc ", "/stop", "/merge", "/base ", "/allow ", "/orchestrate", "@bot ", " --turns ", "-- \n"],
    "results": [
        *(f'\n```json\n{{"decision": "{value}"' for value in VALUES[:7]),
        *(f', "{field}": ' for field in FIELDS),
        *(f'"{value}"' for value in VALUES),
        *("}\n```", '[{"severity": "nit", "text": "x"', "}]", "{}", "[]", "null", "true", "1e999", '"\\ud800"'),
    ],
    "tasks": [
        "- [ ] ",
        "- [x] ",
        "1. [ ] ",
        "#1",
        "#2",
        "#3",
        " after ",
        " and ",
        "a/b#4",
        f"https://h/{REPO}/issues/5",
    ],
    "blocks": ["<!-- towline:begin x -->", "<!-- towline:end x -->", "<!-- towline:", "\0"],
}


def commands(text: str) -> None:
    parse(text, MENTIONS)
    assert parse(defuse(text), MENTIONS) is None, "what Towline posts must never act"
    quoted = "".join(f"> {line}\n" for line in plain_lines(text).split("\n"))
    assert parse(quoted, MENTIONS) is None, "what is only quoted must never act"


def results(text: str) -> None:
    for role in ("triage", "plan", "dev", "review", "investigate"):
        report = read_report(role, text)
        if role != "dev" and not isinstance(report, Malformed):
            assert "{" in text, "no block is never consent"
            report.text.encode()


def tasks(text: str) -> None:
    with suppress(Refusal):
        keys = [task.key for task in read_tasks(text, REPO)]
        assert tick(text, REPO, []) == text
        after = read_tasks(tick(text, REPO, keys), REPO)
        assert [task.key for task in after] == keys, "ticking keeps the tasks"
        may_lack_a_box = re.search(r"\d[.)]\s+[^\s\[]", text)
        assert may_lack_a_box or all(task.ticked for task in after), "ticking ticks every box"


def blocks(text: str) -> None:
    body, _, content = text.partition("\0")
    with suppress(markers.DamagedBlock):
        markers.read_block(body, "x")
        written = markers.write_block(body, "x", content)
        try:
            assert markers.fingerprint(markers.read_block(written, "x")) == markers.fingerprint(content)
        except markers.DamagedBlock:
            raise AssertionError("our own writing must not damage a block") from None
        assert markers.write_block(written, "x", content) == written


def main() -> None:
    target, seconds = sys.argv[1], sys.argv[2] if len(sys.argv) > 2 else "60"
    check, words = globals()[target], [*WORDS[target] * 2, *MARKDOWN]

    def one(data: bytes) -> None:
        # Random bytes would seldom spell a command, so each high byte stands for a whole word.
        check("".join(words[(byte - 128) % len(words)] if byte > 127 else chr(byte) for byte in data))

    flags = [f"-max_total_time={seconds}", "-max_len=400", "-len_control=5", "-timeout=10", "-print_final_stats=1"]
    atheris.Setup([sys.argv[0], *flags], one)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
