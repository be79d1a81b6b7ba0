"""Random Markdown, and a renderer to judge it with that shares none of our inline scanning."""

import re
from html.parser import HTMLParser

from hypothesis import strategies as st
from markdown_it import MarkdownIt

MARKUP = [
    "\n", "\n", "\n\n", "\r\n", " ", "    ", "> ", "- ", "1. ", "# ", "`", "``", "```", "```\n", "~~~\n", "\\", "*",
    "<!--", "-->", "<", ">", "<div>", "</div>", "<pre>", "<b>", "</b>", "<details>", "</details>", "<a title='", "'>",
    "[", "]", "![", "](", "](u)", ")", ' "', '"', "|", "|a|b|\n|-|-|\n", "[r]: u", "[r]", "&#64;", "é", "👍", "\u200b",
    "word",
]  # fmt: skip

# Unchecked, the time that each of these takes grows with the square of its length.
INTRICATE = {
    "quotes": "> # a\nb\n" * 400,
    "table": "|a" * 100 + "\n" + "|-" * 100 + "\n" + "a\n" * 100,
}


def markdown(*more):
    return st.lists(st.sampled_from([*MARKUP, *more * 3]), max_size=25).map("".join)


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.text, self.prose, self.tags, self.comments, self.in_code = "", [], [], [], 0
        self.html = MarkdownIt("commonmark").enable("table").render(source)
        # Python's parser differs from a browser's on these.
        self.feed(re.sub("<!---?>", "<!-- -->", self.html).replace("<![", "<!x"))

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.in_code += tag == "code"

    def handle_endtag(self, tag):
        self.in_code -= tag == "code"

    def handle_comment(self, data):
        self.comments.append(data)

    def handle_data(self, data):
        self.text += data
        if not self.in_code:
            self.prose.append(data)
