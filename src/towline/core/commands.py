"""Reads the command in a comment. Whether its author may give one is decided elsewhere."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Literal, get_args

from towline.core.speech import QUOTE, Speech, branch_in, gist, is_phrase, listen
from towline.text.markers import key_of

Verb = Literal["fix", "chore", "test", "wiki", "investigate", "explain", "review", "triage"]
MAX_TURNS = 100
MAX_COMMANDS = 50
"""Commands and mentions in one comment."""


@dataclass(frozen=True)
class Run:
    turns: int | None = None
    reset: bool = False


@dataclass(frozen=True)
class Ask:
    verb: Verb | None
    route: str | None
    """The mention, in lower case and with its `@`."""
    text: str
    """What follows the verb, or else the mention or `/oc`, to the end of the comment; code and quotations included."""


@dataclass(frozen=True)
class Allow:
    id: str
    """In lower case."""
    granted: bool


@dataclass(frozen=True)
class Base:
    name: str


@dataclass(frozen=True)
class Stop:
    pass


@dataclass(frozen=True)
class Help:
    pass


@dataclass(frozen=True)
class Merge:
    pass


@dataclass(frozen=True)
class Orchestrate:
    pass


@dataclass(frozen=True)
class Retry:
    pass


@dataclass(frozen=True)
class Garbled:
    problem: str


Command = Run | Ask | Allow | Base | Stop | Help | Merge | Orchestrate | Retry | Garbled

_NAMES = ("run", "merge", "allow", "deny", "base", "orchestrate", "opencode", "oc")
_VERBS: dict[str, Verb] = {verb: verb for verb in get_args(Verb)}
_SLASH = re.compile(r"^[^\S\n]*+/([a-z]{2,12}+)(?=[.,:!]*+(?:\s|\Z))(.*)", re.IGNORECASE | re.MULTILINE)
_FIRST_WORD = re.compile(r"[\s,:]*+(?:(\w++)(?=[.,:!]*+(?:\s|\Z))[.,:!]*+)?")
_MERGE_ALONE = Garbled("To approve the merge, write `/merge` as a comment of its own, with nothing else in it.")


def _mention(mentions: tuple[str, ...]) -> re.Pattern[str]:
    any_of = "|".join(map(re.escape, mentions)) or "(?!)"
    return re.compile(rf"(?<![a-z0-9_@/\\-])({any_of})(?![a-z0-9À-ɏ_-]|/\w)(?:\[bot\])?", re.IGNORECASE)


def may_address_us(body: str, mentions: tuple[str, ...]) -> bool:
    """False only where `parse` finds nothing, at a small fraction of its cost."""
    if "/" in body and re.search(r"/(?<![A-Za-z0-9/<]/)[A-Za-z]{2}", body):
        return True
    return "@" in body and any(mention.lower() in body.lower() for mention in mentions)


def _quotable(word: str) -> str:
    return re.sub(r"[^A-Za-z0-9_=.-]", "", word[:30]) or "that"


@cache
def _slips_of(name: str) -> re.Pattern[str]:
    """Two letters swapped, or one added, dropped or wrong. `/cc`, `/ok` and `/bash` mean something else."""
    slips = [name[:at] + name[at + 1] + name[at] + name[at + 2 :] for at in range(len(name) - 1)]
    if len(name) > 2:
        slips += (f"{name[:at]}.?{name[at + skip :]}" for at in range(1, len(name) + 1) for skip in (0, 1))
    return re.compile(f"(?!bash$)(?:{'|'.join(slips)})")


def _run(arguments: str) -> Run | Garbled:
    turns, reset = None, False
    # Phones turn two hyphens into a dash.
    words = iter(re.sub("[\u2013\u2014]", "--", arguments).replace("=", " ").split())
    for word in words:
        if word in ("--reset", "--fresh"):
            reset = True
        elif word in ("--turns", "--max-turns"):
            number = next(words, "")
            is_in_range = re.fullmatch("[0-9]{1,3}", number) and 1 <= int(number) <= MAX_TURNS
            if not is_in_range or turns not in (None, int(number)):
                return Garbled(f"`{word}` takes one whole number from 1 to {MAX_TURNS}, as in `/run --turns 5`.")
            turns = int(number)
        else:
            return Garbled(
                f"`/run` takes only `--turns N` and `--reset`, not `{_quotable(word)}`; put notes on the next line."
            )
    return Run(turns, reset)


def _is_all(speech: Speech, start: int, end: int) -> bool:
    return not gist(speech.said[:start] + speech.said[end:])


def _bare(text: str) -> str:
    return gist(text).lstrip(",:.! ").removeprefix("please ").removesuffix("please").rstrip(", ")


def _request(speech: Speech, start: int, end: int, route: str | None) -> Command:
    """What follows `/oc` or a mention, which lies between `start` and `end`."""
    rest = speech.said[end:]
    line = rest.partition("\n")[0]
    whole = _bare(rest)
    word = _bare(line) or whole
    if word == "stop now" or re.match(r"(?:stop|cancel)(?:$|[,.;:!]| -)", word):
        return Stop()
    if re.fullmatch(r"/?(?:merge|approve)(?: --.*)?", word):
        return Merge() if " " not in whole and gist(speech.said[:start]) in ("", "/oc", "/opencode") else _MERGE_ALONE
    if whole in ("retry", "continue"):
        return Retry()
    if whole == "help" or (not whole and route is None and QUOTE not in rest):
        return Help()
    first = _FIRST_WORD.match(rest)
    if first and (verb := _VERBS.get((first[1] or "").lower())):
        return Ask(verb, route, speech.seen[end + first.end() :].strip())
    return Ask(None, route, speech.seen[end:].lstrip(",: ").strip())


def _slash(speech: Speech, line: re.Match[str]) -> Command | None:
    name, arguments = line[1].lower(), speech.seen[slice(*line.span(2))]
    match name:
        case "run":
            return _run(_bare(arguments))
        case "merge":
            return Merge() if _is_all(speech, *line.span()) and not gist(arguments) else _MERGE_ALONE
        case "allow" | "deny":
            if _is_all(speech, *line.span()) and re.fullmatch(r"[\w-]{1,64}", id := gist(arguments).strip("`")):
                return Allow(id, name == "allow")
            return Garbled(f"Write `/{name} ID`, with the ID from the request, as a comment with nothing else in it.")
        case "base":
            branch = branch_in(arguments)
            return Base(branch) if branch else Garbled("`/base` takes one branch name, as in `/base release/2.1`.")
        case "orchestrate":
            return Garbled("`/orchestrate` takes no arguments.") if _bare(arguments) else Orchestrate()
    meant = next((known for known in _NAMES if _slips_of(known).fullmatch(name)), None)
    return Garbled(f"`/{_quotable(name)}` is not a command; did you mean `/{meant}`?") if meant else None


def _commands(speech: Speech, mentions: list[re.Match[str]], lines: list[re.Match[str]]) -> Iterator[Command | None]:
    route = mentions[0][1].lower() if mentions else None
    for line in lines:
        if line[1].lower() not in ("oc", "opencode"):
            yield _slash(speech, line)
        elif not any(mention.start() == line.end() - len(line[2].lstrip()) for mention in mentions):
            yield _request(speech, line.start(), line.end(1), route)
    for mention in mentions:
        yield _request(speech, *mention.span(), route)


def _the_one(commands: list[Command]) -> Command | None:
    if garbled := next((command for command in commands if isinstance(command, Garbled)), None):
        return garbled
    # A base goes with any other command, and the first request's text takes in the later ones.
    main = [command for command in commands if not isinstance(command, Base)] or commands
    asks = [command for command in main if isinstance(command, Ask)]
    distinct = {command for command in main if not isinstance(command, Ask)} | set(asks[:1])
    if len(distinct) > 1 or len({command for command in commands if isinstance(command, Base)}) > 1:
        return Garbled("This comment holds more than one command; send one at a time.")
    return next(iter(distinct), None)


def shorthand(body: str) -> Command | None:
    """Other bots have these commands too, so they are ours only on a ticket that we are working on."""
    meanings = ((("/stop", "/cancel"), Stop()), (("/retry",), Retry()), (("/help",), Help()))
    return next((command for phrases, command in meanings if is_phrase(body, phrases)), None)


def parse(body: str, mentions: tuple[str, ...]) -> Command | None:
    if not may_address_us(body, mentions) or key_of(body):
        return None
    speech = listen(body)
    if speech.problem:
        ours = _mention(mentions).search(body) or any(line[1].lower() in _NAMES for line in _SLASH.finditer(body))
        return Garbled(speech.problem) if ours else None
    mentioned = list(_mention(mentions).finditer(speech.said))
    if len({mention[1].lower() for mention in mentioned}) > 1:
        return Garbled("This comment mentions more than one agent; mention only the one that should do the work.")
    lines = list(_SLASH.finditer(speech.said))
    if len(mentioned) + sum(line[1].lower() in _NAMES for line in lines) > MAX_COMMANDS:
        return Garbled(f"This comment holds over {MAX_COMMANDS} commands and mentions; send one at a time.")
    return _the_one([command for command in _commands(speech, mentioned, lines) if command])
