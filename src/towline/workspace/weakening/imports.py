"""Takes the imports out of a test file, because adding a name to one rewrites its line and weakens nothing."""

import re
from dataclasses import dataclass

# Only whole statements at the margin: an import inside a test can hide a name from the lines after it.
_STATEMENT = re.compile(
    r"^(?:from (?P<python>[\w.]+) import (?P<python_names>\((?:[\w\s,]|#.*+)*+\)|[\w, *]+)"
    r"|import (?P<script_names>[\w\s,{}*$]{1,4000}?) from (?P<script>['\"][^'\"\n]+['\"])"
    r"|(?:const|let|var) (?P<common_names>[\w\s,{}:$]{1,4000}?)= require\((?P<common>['\"][^'\"\n]+['\"])\)"
    r"|[ \t]*use (?P<rust>(?:\w+::)+)(?P<rust_names>\{[\w\s,:*]*\}|\w+|\*)"
    r"|import (?P<go_names>\([\w\s\"./-]*\)|\"[\w./-]+\")"
    r"|import (?:static )?(?P<plain_names>[\w., *]+));?[ \t]*(?:(?:#|//).*)?$",
    re.MULTILINE,
)


@dataclass(frozen=True)
class Import:
    source: str
    item: str

    @property
    def name(self) -> str:
        """What the file calls it."""
        return re.split(r"[\s:]+", self.item)[-1]


def split(text: str) -> tuple[set[Import], str]:
    found = set()
    for statement in _STATEMENT.finditer(text):
        parts = {key: value for key, value in statement.groupdict().items() if value}
        source = next((value.strip("'\"") for key, value in parts.items() if not key.endswith("_names")), "")
        names = next((value for key, value in parts.items() if key.endswith("_names")), "")
        names = re.sub(r"#.*", "", names)
        found |= {Import(source, item.strip()) for item in re.split(r"[,(){}\n]", names) if item.strip()}
    return found, _STATEMENT.sub("", text)


def hiding(added: set[Import], old: str) -> list[str]:
    """The new names that the old code already calls, and so got from a wildcard, a global or the language."""
    called = set(re.findall(r"(?<![\w$.:])([\w$]++)(?:!?\(|::)", old)) if added else set()
    return sorted({item.name.rpartition(".")[2] for item in added} & called)


def unused(added: set[Import], code: str) -> list[str]:
    words = set(re.findall(r"\w+", code))
    return sorted(item.name for item in added if item.source not in ("", "__future__") and item.name not in words)
