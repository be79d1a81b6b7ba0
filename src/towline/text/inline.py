"""Finds code spans, HTML and the hidden parts of links within one Markdown block, in a single pass."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Set
from typing import Literal, NamedTuple

Kind = Literal["text", "code", "span", "tag", "autolink", "hidden"]


class Piece(NamedTuple):
    kind: Kind
    text: str


ENTITY = r"&(?:#[0-9]{1,8}|#[xX][0-9a-fA-F]{1,8}|[A-Za-z][A-Za-z0-9]{1,31});"
LABEL = re.compile(r"\[((?:\\.|[^\[\]]){1,999}+)\]")

# A line break inside a quote is followed by the quote's markers.
_SPACE = r"(?:\n[ \t>]*+|[ \t])"
_VALUE = r"""(?:[^\s"'=<>`]++|'[^']*+'|"[^"]*+")"""
_TAG = re.compile(
    rf"</?[A-Za-z][A-Za-z0-9-]*+(?:{_SPACE}++[A-Za-z_:][\w:.-]*+(?:{_SPACE}*+={_SPACE}*+{_VALUE})?)*+\s*+/?>", re.ASCII
)
_AUTOLINK = re.compile(r"<(?:[A-Za-z][A-Za-z0-9+.-]{1,31}:[^\s<>]*+|[\w.+-]++@[A-Za-z0-9.-]++)>", re.ASCII)
_ADDRESS = r"(?:\\\S|[^ \t\n()])"
_TARGET = re.compile(
    rf"\({_SPACE}*+(?:<(?:\\.|[^<>\n])*+>|(?:{_ADDRESS}|\((?:{_ADDRESS}|\({_ADDRESS}*+\))*+\))*+)"
    rf"""(?P<title>{_SPACE}++(?:"(?:\\.|[^"])*+"|'(?:\\.|[^'])*+'|\((?:\\.|[^()])*+\)))?{_SPACE}*+\)""",
    re.DOTALL,
)
_SPECIAL = re.compile(r"\\[^\w\s]|`+|<|!?\[|\]")
_ENDS = {"<!--": "-->", "<![CDATA[": "]]>", "<?": "?>", "<!": ">"}
_COMMENT_START = re.compile(r"<!--|<!\[CDATA\[|<\?|<!(?=[A-Za-z])")
# A browser is laxer than Markdown, and hides everything up to the end of the page if nothing closes it.
_RAW_HTML = re.compile(
    r"""(?P<tag></?[A-Za-z](?:=\s*+"[^"]*+"?|=\s*+'[^']*+'?|[^>])*+>?)|<!(?=--).*?(?:-->|\Z)|<[!?/][^>]*+>?""",
    re.DOTALL,
)


def label_key(label: str) -> str:
    return " ".join(label.casefold().split())


class _Scanner:
    def __init__(self, text: str, labels: Set[str]) -> None:
        self.text = text
        self.labels = labels
        self.found: list[tuple[int, int, Kind]] = []
        self.brackets: list[re.Match[str]] = []
        self.last_end = {end: text.rfind(end) for end in _ENDS.values()}
        self.backticks: dict[int, list[int]] = defaultdict(list)
        for run in re.finditer("`+", text):
            self.backticks[len(run[0])].append(run.start())

    def scan(self) -> list[tuple[int, int, Kind]]:
        at = 0
        while special := _SPECIAL.search(self.text, at):
            at = special.end()
            if special[0][0] == "`":
                at = self._code_span(special.start(), at)
            elif special[0] == "<":
                at = self._html(special.start())
            elif special[0] in ("[", "!["):
                self.brackets.append(special)
            elif special[0] == "]" and self.brackets:
                at = self._link(self.brackets.pop(), special.start())
        return self.found

    def _take(self, start: int, end: int, kind: Kind) -> int:
        while self.found and self.found[-1][0] >= start:
            self.found.pop()
        self.found.append((start, end, kind))
        return end

    def _code_span(self, start: int, end: int) -> int:
        runs = self.backticks[end - start]
        closer = bisect_left(runs, end)
        return self._take(start, runs[closer] + end - start, "span") if closer < len(runs) else end

    def _html(self, start: int) -> int:
        if match := _AUTOLINK.match(self.text, start):
            return self._take(start, match.end(), "autolink")
        if match := _TAG.match(self.text, start):
            return self._take(start, match.end(), "tag")
        if (match := _COMMENT_START.match(self.text, start)) and self.last_end[end := _ENDS[match[0]]] >= start + 2:
            return self._take(start, self.text.index(end, start + 2) + len(end), "hidden")
        return start + 1

    def _names_a_definition(self, start: int, closer: int) -> bool:
        """Tells `![alt][label]` and `![label]` from the likes of `vec![1, 2]`."""
        label = LABEL.match(self.text, closer + 1) or LABEL.match(self.text, start - 1)
        return label is not None and label_key(label[1]) in self.labels

    def _link(self, opener: re.Match[str], closer: int) -> int:
        target = _TARGET.match(self.text, closer + 1)
        if opener[0] == "![":
            if target or self._names_a_definition(opener.end(), closer):
                self._take(opener.end(), closer, "hidden")
        elif target and opener.end() == closer:
            return self._take(opener.start(), target.end(), "hidden")
        if target and target["title"]:
            self._take(*target.span("title"), "hidden")
        return target.end() if target else closer + 1


def _with_text_between(text: str, found: list[tuple[int, int, Kind]]) -> Iterator[Piece]:
    done = 0
    for start, end, kind in found:
        if done < start:
            yield Piece("text", text[done:start])
        yield Piece(kind, text[start:end])
        done = end
    if done < len(text):
        yield Piece("text", text[done:])


def inline_pieces(text: str, labels: Set[str]) -> Iterator[Piece]:
    return _with_text_between(text, _Scanner(text, labels).scan() if _SPECIAL.search(text) else [])


def html_pieces(text: str) -> Iterator[Piece]:
    found = _RAW_HTML.finditer(text)
    return _with_text_between(text, [(*match.span(), "tag" if match["tag"] else "hidden") for match in found])
