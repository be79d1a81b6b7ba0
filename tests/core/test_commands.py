import re

import pytest
from hypothesis import given, settings

from tests.text.samples import INTRICATE, markdown
from towline.core import commands as c
from towline.core.speech import MAX_COMMENT_CHARS, is_phrase, is_pleasantry, named_base, names
from towline.text.defuse import defuse
from towline.text.markers import mark

MENTIONS = ("@bot", "@bot-fast")
PHRASES = ("/merge", "lgtm, merge")
MAIL = "On Mon, 4 Jan 2027 at 10:00, Towline ***@***.***> wrote:"
comments = markdown("@bot ", "\n/run", "\n/oc ", "/merge", "\n/allow ", "stop", " --turns ", "5", "\n/base ")


def parse(body):
    return c.parse(body, MENTIONS)


@pytest.mark.parametrize(
    ("body", "command"),
    [
        ("/run", c.Run()),
        ("\ufeff  /RUN \xa0--Turns   5 \r\n", c.Run(5)),
        ("Go on.\r\n/run --max-turns=2 --fresh\r\nUse tabs.", c.Run(2, True)),
        ("/run \u2014reset", c.Run(reset=True)),
        ("/run please!", c.Run()),
        ("<!-- template -->\n/run\n/run", c.Run()),
        ("/base dev\n/run", c.Run()),
        ("/base `origin/Release/2.1`", c.Base("Release/2.1")),
        ("(@BOT)", c.Ask(None, "@bot", ")")),
        ("@bot", c.Ask(None, "@bot", "")),
        ("Hi @bot-fast, Fix: `a()`\n```\nlog\n```", c.Ask("fix", "@bot-fast", "`a()`\n```\nlog\n```")),
        ("@bot fixtures are slow, @bot", c.Ask(None, "@bot", "fixtures are slow, @bot")),
        ("note\n/OC   review", c.Ask("review", None, "")),
        ("/opencode add a test", c.Ask(None, None, "add a test")),
        ("/oc @bot test it", c.Ask("test", "@bot", "it")),
        ("@bot stop using tabs", c.Ask(None, "@bot", "stop using tabs")),
        ("@bot merge main into it", c.Ask(None, "@bot", "merge main into it")),
        ("@bot continue\nwith tabs", c.Ask(None, "@bot", "continue\nwith tabs")),
        ("/Allow  P1-a.", c.Allow("p1-a", True)),
        ("> May I?\n\n/deny `p1`", c.Allow("p1", False)),
        ("/oc stop\nWrong file.", c.Stop()),
        ("> @bot merge\r\n\r\n@bot cancel\r\n", c.Stop()),
        ("/oc", c.Help()),
        ("@bot help", c.Help()),
        ("/Merge!", c.Merge()),
        ("@bot approve", c.Merge()),
        ("/oc merge", c.Merge()),
        ("/oc @bot merge", c.Merge()),
        (f"/merge\n\n{MAIL}\n@bot stop", c.Merge()),
        (f"{MAIL}\n> @bot stop\n\n/run", c.Run()),
        ("/orchestrate", c.Orchestrate()),
        ("The runner is back. @bot retry", c.Retry()),
        ("/oc continue", c.Retry()),
    ],
)
def test_commands(body, command):
    assert parse(body) == command


@pytest.mark.parametrize(
    "body",
    [
        *("", "x@bot", "@@bot", "@botty", "@bot-x", "@bot/team", "https://example.com/@bot"),
        *("/running", "/oc-fix", "/usr/bin/x", "/run/user/1", "/assign", "/cc", "/ok", "/rebase", "/rerun", "try /run"),
        *("`@bot merge`", "```\n@bot merge\n```", "~~~\n/run\n~~~", "    @bot merge", "> @bot merge", "> a\n/run"),
        *("`a` /run", "<!-- @bot -->", "![@bot](u)", "<blockquote>\n\n/run\n\n</blockquote>", "<code>@bot</code>"),
        "ok\n\nOn Mon, 4 Jan 2027, Towline <a@example.com>\nwrote:\n/run",
        "ok\n\nAm 04.01.2027 um 10:00 schrieb Towline <a@example.com>:\n/run",
        "ok\n\n-----Original Message-----\n/run",
        "ok\n________________________________\nFrom: Towline\nSent: Monday\n\n/run",
        mark("status") + "\n/run",
    ],
)
def test_not_for_us(body):
    assert parse(body) is None


@pytest.mark.parametrize(
    ("body", "hint"),
    [
        *((f"/run --turns {bad}", "whole number") for bad in ("", "x", "0", "-1", "1.5", "9" * 5000, "2 --turns 3")),
        ("/run --trns 5", "not `--trns`"),
        ("/run <b>@x`", "takes only"),
        *((body, "of its own") for body in ("/merge later", "no\n/merge", "/merge `no`", "never @bot merge")),
        *((body, "ID") for body in ("/allow", "/allow a b", "/deny a\nthanks")),
        *((body, "one branch") for body in ("/base", "/base a b", "/base --force", "/base a..b")),
        ("/orchestrate 5", "no arguments"),
        ("@bot and @bot-fast", "more than one agent"),
        *((body, "more than one command") for body in ("/run\n/oc stop", "/base a\n/base b")),
        ("/rnu", "`/run`"),
        ("/merg", "`/merge`"),
        ("/orchestrat", "`/orchestrate`"),
        ("@bot " * 51, "over 50"),
    ],
    ids=lambda value: value[:30],
)
def test_garbled(body, hint):
    assert hint in parse(body).problem


def test_an_oversized_comment_is_refused_only_if_it_is_for_us():
    padding = " " * MAX_COMMENT_CHARS
    assert "shorter" in parse("/merge" + padding + "not").problem
    assert parse("/assign" + padding) is None
    assert not is_phrase("/merge" + padding + "not", PHRASES)


@pytest.mark.parametrize("text", INTRICATE.values(), ids=INTRICATE)
def test_a_comment_that_is_too_intricate_is_refused_only_if_it_is_for_us(text):
    assert "too intricate" in parse(f"/run\n\n{text}").problem
    assert parse(f"/assign\n\n{text}") is None
    assert not is_phrase(f"/merge\n\n{text}", PHRASES)


def test_only_a_person_s_own_words_make_a_phrase():
    assert is_phrase(f"> theirs\n\nmine<!-- hidden -->\n\n{MAIL}\nold", ["mine"])


def test_a_phrase_is_the_whole_comment():
    assert all(is_phrase(body, PHRASES) for body in ("/MERGE", " LGTM,  merge!\r\n", f"/merge\n\n{MAIL}\n> a"))
    others = (
        "not lgtm, merge",
        "> /merge",
        "`/merge`",
        "lgtm",
        "/merge?",
        "/merge\n```\nno\n```",
        mark("a") + "/merge",
    )
    assert not any(is_phrase(body, PHRASES) for body in others)
    assert not is_phrase("", ("", "!"))


@pytest.mark.parametrize("body", ["Thanks!", "thank you so much @bot 🙏🏽", "LGTM", "Looks good, nice work.", "❤️ :+1:"])
def test_pleasantries(body):
    assert is_pleasantry(body)


@pytest.mark.parametrize(
    "body", ["", "yes", "ok", "👎", "@bot", "looks good?", "not good", "thanks, but rename it", "thanks `x`", "typo"]
)
def test_anything_that_may_mean_more_is_no_pleasantry(body):
    assert not is_pleasantry(body)


def test_a_branch_is_named_as_a_whole_token_in_the_person_s_own_words():
    assert all(names(text, "dev") for text in ("from dev.", "use `origin/dev`", "请基于dev分支", "(dev)"))
    others = ("develop", "my/dev", "dev/x", "dev-2", "dev.1", "v.dev", "Dev", "> dev", "```\ndev\n```", "<!-- dev -->")
    assert not any(names(text, "dev") for text in others)


def test_the_last_named_base_counts():
    assert named_base("/base one\r\n**Base Branch:** `Two/2`\r\n\r\n> /base three") == "Two/2"
    assert named_base("the base branch: is old\n\n`/base x`") is None


def test_ordinary_talk_is_not_even_parsed():
    assert not c.may_address_us("See https://example.com/run and src/run.py, @alice", MENTIONS)


@settings(max_examples=200)
@given(comments)
def test_quoting_fencing_or_defusing_silences_any_comment(body):
    assert parse("".join(f"> {line}\n" for line in body.splitlines())) is None
    assert parse(f"{'`' * 99}\n{body}") is None
    assert parse(defuse(body)) is None


@given(comments)
def test_case_and_line_ends_do_not_change_the_kind_of_command(body):
    assert type(parse(re.sub(r"\r?\n", "\r\n", body).upper())) is type(parse(body))
