"""The task list in a master issue: its children, their order, and their boxes."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache

from towline.errors import Refusal
from towline.text.inline import inline_pieces
from towline.text.layout import block_tokens, plain_lines

MAX_BODY_CHARS = 262_144
MAX_TASKS = 500
MAX_DEPTH = 16

_BOX = re.compile(r"\[\s*+([xX]?)\s*+\](?!\()")
_REPO = r"[\w.-]{1,100}/[\w.-]{1,100}"
_REFERENCE = re.compile(
    rf"(?:https?://[^\s/]{{1,255}}/(?:[\w.-]{{1,100}}/){{0,3}}?({_REPO})/(?:issues|pulls?)/"
    rf"|(?<![\w/&.-])(?:({_REPO})?#|GH-))([1-9][0-9]{{0,8}})(?![^\W_])",
    re.IGNORECASE | re.ASCII,
)
# A link's words can name any issue. Its address says which one it is.
_LINK = re.compile(r"\[[^\[\]]*+\]\((https?://[^\s()\[]*+)\)")
_GAP = r"[\s,&+*_()<>]*+"
_AFTER = re.compile(rf"(?<![a-z])(?:after|depends +on|blocked +by){_GAP}:?{_GAP}(?:issues?{_GAP})?\Z", re.IGNORECASE)
_AND = re.compile(rf"(?:[/#?][\w-]*+)*+{_GAP}(?:and{_GAP})?", re.IGNORECASE)


@dataclass(frozen=True)
class Task:
    key: str
    """`owner/repo#N`, in lower case."""
    ticked: bool
    after: tuple[str, ...] = ()


def _task(item: str, repo: str, *, numbered: bool) -> Task | None:
    """The first issue on the item's first line is the child, unless it is one that the child waits for."""
    box = _BOX.match(item)
    if not box and not (numbered and _REFERENCE.match(item)):
        return None
    said = "".join(text for kind, text in inline_pieces(item, frozenset()) if kind in ("text", "autolink"))
    line = _LINK.sub(lambda link: f" {link[1]} " if _REFERENCE.match(link[1]) else link[0], said)
    child, after, waits, done = None, [], False, 0
    for reference in _REFERENCE.finditer(line):
        key = f"{reference[1] or reference[2] or repo}#{reference[3]}".lower()
        between, done = line[done : reference.start()], reference.end()
        waits = bool(_AFTER.search(between) or (waits and _AND.fullmatch(between)))
        if waits:
            after.append(key)
        elif not child and "\n" in between:
            break
        else:
            child = child or key
    return Task(child, bool(box and box[1]), tuple(after)) if child else None


def _items(body: str, repo: str) -> Iterator[tuple[int | None, Task]]:
    """Each task with the number of the line that holds its box, if it has one."""
    if len(body) > MAX_BODY_CHARS:
        raise Refusal(f"The issue's text is over {MAX_BODY_CHARS:,} characters. Shorten it, or split the batch.")
    tokens = block_tokens(plain_lines(body))
    # For each open list, what its next task waits for; None where the list has bullets.
    chains: list[tuple[str, ...] | None] = []
    quotes = 0
    for index, token in enumerate(tokens):
        if token.tag == "blockquote":
            quotes += token.nesting
        elif token.type in ("ordered_list_open", "bullet_list_open"):
            chains.append(() if token.tag == "ol" else None)
        elif token.tag in ("ol", "ul"):
            chains.pop()
        elif token.type == "inline" and token.map and not quotes and index > 1:
            is_item = tokens[index - 2].type == "list_item_open"
            if not is_item or not (task := _task(token.content, repo, numbered=chains[-1] is not None)):
                continue
            earlier = tuple(key for key in chains[-1] or () if key != task.key)
            box_line = token.map[0] if _BOX.match(token.content) else None
            yield box_line, Task(task.key, task.ticked, earlier + task.after)
            if chains[-1] is not None:
                # A task that is done holds nothing up, so the next also waits for the last open one.
                chains[-1] = (*earlier[:1], task.key) if task.ticked else (task.key,)
        if len(chains) + quotes > MAX_DEPTH:
            raise Refusal(f"The task list is nested more than {MAX_DEPTH} levels deep. Flatten it.")


@lru_cache(maxsize=4)
def read_tasks(body: str, repo: str) -> tuple[Task, ...]:
    """In the order written. An issue listed twice is one task, ticked only if every box for it is."""
    found: dict[str, list[Task]] = {}
    for _, task in _items(body, repo):
        found.setdefault(task.key, []).append(task)
        if len(found) > MAX_TASKS:
            raise Refusal(f"The task list has more than {MAX_TASKS} issues. Split it into several batches.")
    return tuple(
        Task(key, all(task.ticked for task in same), tuple(dict.fromkeys(k for task in same for k in task.after)))
        for key, same in found.items()
    )


def tick(body: str, repo: str, keys: Iterable[str]) -> str:
    """The body with those tasks' boxes ticked, and every other byte as it was."""
    wanted = {key.lower() for key in keys}
    lines = re.split(r"(?<=\n)|(?<=\r)(?!\n)", body)
    for number, task in _items(body, repo):
        if number is not None and task.key in wanted and not task.ticked:
            lines[number] = _BOX.sub("[x]", lines[number], count=1)
    return "".join(lines)
