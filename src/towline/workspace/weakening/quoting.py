"""Shows a line of the change inside a finding."""

from towline.text import secrets

QUOTE_CHARACTERS = 80


def quote(line: str) -> str:
    # Scrubbed before it is cut, because half a secret is no longer recognised.
    words = secrets.scrub(line).strip().partition("\n")[0].replace("`", "'").split()
    text = "".join(filter(str.isprintable, " ".join(words)))
    return f"`{text if len(text) <= QUOTE_CHARACTERS else text[: QUOTE_CHARACTERS - 3] + '...'}`"


def first_difference(before: str, after: str) -> str:
    """The first line that went, or else the first that came, to end a finding with. Empty if there is neither."""
    old, new = (dict.fromkeys(filter(None, map(str.strip, text.split("\n")))) for text in (before, after))
    changed = [line for line in old if line not in new] or [line for line in new if line not in old]
    return f": {quote(changed[0])}" if changed else ""
