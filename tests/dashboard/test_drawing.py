"""The arithmetic behind the pages."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests import seeding
from towline.home import Home
from towline.operations import wording
from towline.server.dashboard import reports
from towline.server.dashboard.charts import chart
from towline.server.dashboard.patch import Line, files
from towline.store.database import Database

PATCH = """diff --git a/a b/c.sql b/a b/c.sql
index 1..2 100644
--- a/a b/c.sql\t
+++ b/a b/c.sql\t
@@ -7,2 +9,2 @@ context
 kept
--- a/comment
+++ b/sum
\\ No newline at end of file
diff --git a/old b/new
similarity index 100%
rename from old
rename to new
"""


def test_a_changed_line_that_looks_like_a_header_is_still_a_line():
    changed, renamed = files(PATCH)
    assert (changed.name, renamed.name) == ("a b/c.sql", "new")
    assert changed.lines[1:4] == [
        Line("same", 9, " kept"),
        Line("removed", 8, "--- a/comment"),
        Line("added", 10, "+++ b/sum"),
    ]
    assert "rename from old" in [line.text for line in renamed.lines]


@given(st.lists(st.tuples(st.sampled_from("+- "), st.text(st.characters(exclude_characters="\n")))))
def test_every_line_of_a_hunk_is_shown_as_it_is(lines):
    body = [sign + text for sign, text in lines]
    (file,) = files("\n".join(["diff --git a/f b/f", "@@ -1 +1 @@", *body, ""]))
    assert [line.text for line in file.lines[1:]] == body
    assert file.count("added") == sum(sign == "+" for sign, _ in lines)


@given(st.lists(st.integers(0, 10**7), min_size=1))
def test_a_count_s_axis_holds_every_bar_and_halves_evenly(counts):
    drawn = chart([("day", count) for count in counts], least=2)
    assert max(counts) <= drawn.top <= max(2, 2 * max(counts))
    assert drawn.top % 2 == 0


@pytest.mark.parametrize(
    ("seconds", "said"), [(-1, "0 s"), (59, "59 s"), (60, "1 min"), (7200, "2 h"), (259200, "3 d")]
)
def test_spans(seconds, said):
    assert wording.span(seconds) == said


@pytest.mark.anyio
async def test_only_a_large_report_is_used_again_and_not_for_ever(tmp_path, monkeypatch):
    seeding.seed(home := Home(tmp_path), 20)
    kept = reports.Reports(Database(home.database_url))

    async def is_reused():
        await kept.get(30, None)
        return (await kept.get(30, None))[1] is not None

    assert not await is_reused()
    monkeypatch.setattr(reports, "LARGE", 5)
    assert await is_reused()
    monkeypatch.setattr(reports, "KEPT_SECONDS", 0)
    assert not await is_reused()
