"""Cuts Markdown source into pieces by what the forge makes of them. Joined, the pieces are the source again.

markdown-it finds the blocks. It keeps no positions within them, so `inline` finds those.
"""

import re
from collections.abc import Iterator
from functools import cache
from itertools import accumulate
from typing import TYPE_CHECKING, Literal, NamedTuple

from towline.errors import Refusal
from towline.text.inline import Piece, html_pieces, inline_pieces, label_key

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.rules_block import StateBlock
    from markdown_it.token import Token

MAX_NESTING = 48
"""A quote takes one level and a list two. What lies deeper is read as raw HTML, where nothing counts as code."""
STEPS_TO_BEGIN_WITH, STEPS_PER_CHAR = 10_000, 3
"""A step is a token, or a line that a quote looks through. Ordinary text needs well under one for each character."""

_CELL = re.compile(r"(?:[^|]|(?<=\\)\|)*+\|?")

BlockKind = Literal["prose", "row", "code", "html", "definition", "gap"]
_KINDS: dict[str, BlockKind] = {
    "paragraph_open": "prose",
    "heading_open": "prose",
    "tr_open": "row",
    "fence": "code",
    "code_block": "code",
    "html_block": "html",
    "definition": "definition",
}


class TooIntricate(Refusal):
    """Reading it would take time out of all proportion to its length."""


class Block(NamedTuple):
    """Whole lines of source, with the markers of any list or quote around them."""

    kind: BlockKind
    text: str
    quoted: bool = False
    token: "Token | None" = None
    columns: int = 0
    labels: frozenset[str] = frozenset()
    """Of all the link definitions in the document."""


def _count_steps(state: "StateBlock", line: int, end_line: int, silent: bool) -> bool:
    """A rule that matches nothing. markdown-it tries it before each block and each row of a table.

    Two things grow with the square of the text: a quote looks through all lines up to the next blank one, even if it
    ends sooner, and a table fills every short row with empty cells.
    """
    if not silent and state.tokens and state.tokens[-1].type == "blockquote_open":
        state.env["quoted_lines"] += end_line - line
    if len(state.tokens) + state.env["quoted_lines"] > STEPS_TO_BEGIN_WITH + STEPS_PER_CHAR * len(state.src):
        raise TooIntricate("The text's quotes or tables are too intricate to read. Simplify them.")
    return False


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt  # Slow to import, and most commands never need it.

    options = {"maxNesting": MAX_NESTING, "inline_definitions": True}
    parser = MarkdownIt("commonmark", options).enable("table").disable(["inline", "text_join"])
    parser.block.ruler.before("table", "count_steps", _count_steps, {"alt": ["blockquote"]})
    return parser


def plain_lines(text: str) -> str:
    """Without a byte order mark, and with every line end as LF. The functions below expect such text."""
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def block_tokens(markdown: str) -> "list[Token]":
    return _parser().parse(markdown, {"quoted_lines": 0})


def blocks(markdown: str) -> Iterator[Block]:
    starts = [0, *accumulate(len(line) + 1 for line in markdown.split("\n"))]
    done = quotes = columns = 0
    tokens = block_tokens(markdown)
    labels = frozenset(label_key(token.meta["label"]) for token in tokens if token.type == "definition")
    for token in tokens:
        if token.tag == "blockquote":
            quotes += token.nesting
        elif token.type in ("table_open", "th_open"):
            columns = columns + 1 if token.tag == "th" else 0
        elif token.map and (kind := _KINDS.get(token.type)):
            start, end = starts[token.map[0]], starts[token.map[1]]
            if done < start:
                yield Block("gap", markdown[done:start])
            yield Block(kind, markdown[start:end], quotes > 0, token, columns, labels)
            done = end
    if done < len(markdown):
        yield Block("gap", markdown[done:])


def _row_pieces(row: Block) -> Iterator[Piece]:
    """A row is cut into cells before anything else, and cells that the header lacks are not shown."""
    cells = _CELL.findall(row.text)
    shown = row.columns + (not cells[0].strip("> \t|")) if row.columns else len(cells)
    for index, cell in enumerate(cells):
        if index < shown or not cell.strip():
            yield from inline_pieces(cell, row.labels)
        else:
            yield Piece("hidden", cell.removesuffix("\n"))
            yield Piece("text", "\n" * cell.endswith("\n"))


def pieces_of(block: Block) -> Iterator[Piece]:
    match block.kind:
        case "code":
            yield Piece("code", block.text)
        case "prose":
            yield from inline_pieces(block.text, block.labels)
        case "row":
            yield from _row_pieces(block)
        case "definition":
            yield Piece("hidden", block.text)
        case "html" | "gap":
            yield from html_pieces(block.text)


def pieces(markdown: str) -> Iterator[Piece]:
    for block in blocks(markdown):
        yield from pieces_of(block)


def fenced(text: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}text\n{text}\n{fence}"


def fence_closer(markdown: str) -> str:
    """What to append so that a code fence left open does not take in whatever is written next."""
    if "```" not in markdown and "~~~" not in markdown:
        return ""
    last = block_tokens(markdown + "\n\nnext")[-1]
    return "\n" * (not markdown.endswith("\n")) + last.markup if last.type == "fence" else ""
