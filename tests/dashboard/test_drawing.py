"""The arithmetic behind the pages."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from towline.operations import wording
from towline.server.dashboard.charts import chart
from towline.server.dashboard.patch import Line, files
from towline.server.dashboard.rendering import page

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


def test_markup_in_a_diff_stays_text():
    shown = page(
        "diff", note=None, files=files('diff --git a/f b/<i>\n@@ -0,0 +1 @@\n+</pre><b a="&">\n')
    ).body.decode()
    assert '<span class="added" data-line="1">+&lt;/pre&gt;&lt;b a=&quot;&amp;&quot;&gt;</span>' in shown
    assert "<i>" not in shown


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
