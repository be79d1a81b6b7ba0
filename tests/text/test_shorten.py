from hypothesis import given
from hypothesis import strategies as st

from tests.text.samples import markdown
from towline.text.shorten import NOTICE, excerpt, one_line, shorten

PASSING = "".join(f"tests/test_errors.py::test_{n} PASSED\n" for n in range(2000))


def test_text_that_fits_is_untouched():
    assert shorten("é\r\n```", 7) == "é\r\n```"


def test_no_character_is_split():
    assert shorten("👍" * 100, len(NOTICE.encode()) + 11) == "👍👍" + NOTICE


def test_an_open_fence_is_closed_before_the_notice():
    assert shorten("````py\n" + "code\n" * 100, 60).endswith("\n````" + NOTICE)


def test_a_code_span_is_kept_or_dropped_whole():
    assert shorten("see `@bob " + "x" * 100 + "`", 60) == "see " + NOTICE


def test_a_long_fold_is_closed():
    assert shorten("<details>\n\n" + "word " * 100 + "\n\n</details>", 80).endswith("</details>" + NOTICE)


@given(markdown() | st.text(), st.integers(0, 80))
def test_limits_hold(text, limit):
    assert len(shorten(text, limit).encode()) <= limit
    assert len(excerpt(text, limit).encode()) <= limit
    assert len(line := one_line(text, limit)) <= limit
    assert len(line.splitlines()) <= 1


def test_one_line():
    assert one_line(" a\r\n\x1b[31mb\t c ", 5) == "a b c"
    assert one_line("abc defgh", 5) == "abc…"


def test_a_short_log_is_only_cleaned():
    assert excerpt("\x1b[31mFAILED\x1b[0m\r\nend", 100) == "FAILED\nend"


def test_an_excerpt_has_the_failure_in_the_middle_and_the_end():
    failure = "    assert add(1, 1) == 2\nE   assert 3 == 2\ncalc.py:7: AssertionError\n"
    short = excerpt(PASSING + failure + PASSING + "1 failed, 4000 passed\n", 2000)
    assert failure in short
    assert short.startswith("[…]\n") and short.endswith("1 failed, 4000 passed\n")


def test_the_first_failure_outlasts_the_many_that_follow_from_it():
    assert "error: number 0\n" in excerpt(PASSING + "".join(f"error: number {n}\n" for n in range(5000)), 1000)


def test_an_actions_log_loses_its_time_stamps_and_clean_up():
    lines = [*PASSING.splitlines(), "##[error]Process completed with exit code 1.", "Post job cleanup.", "git config"]
    short = excerpt("".join(f"2026-01-02T03:04:05.1234567Z {line}\r\n" for line in lines), 500)
    assert short.endswith("PASSED\n##[error]Process completed with exit code 1.\n")
    assert "2026" not in short


def test_one_endless_line_keeps_its_end():
    assert excerpt("." * 1_000_000 + " boom", 1000).endswith(" boom\n")
