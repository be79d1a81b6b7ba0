"""Reads source text as nested statements, going by indentation, so that one reader serves most languages."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

MAX_DEPTH = 40
_DOUBLE, _SINGLE = r'"(?:\\.|[^"\\\n])*+"?', r"'(?:\\.|[^'\\\n])*+'?"
_TRIPLE = r'""".*?(?:"""|\Z)' + r"|'''.*?(?:'''|\Z)"
_SLASHES = r"//[^\n]*|/\*.*?(?:\*/|\Z)"
_PATTERN = r"(?:(?<=[(,=])|(?<=[(,=:] ))/(?:\\.|[^/\\\n])++/"
_HERE = r"(?<!<)<<[-~]? ?['\"\\]?(?P<word>[A-Za-z_]\w*+).*?(?:\n[ \t]*(?P=word)(?=\n)|\Z)"
_TOKENS = {
    family: re.compile(rf"(?P<comment>{comment}|\\\n)|(?P<string>{string})|\\.|\n", re.DOTALL)
    for family, comment, string in (
        ("shell", r"(?<!\S)#[^\n]*", rf"""{_HERE}|"(?:\\.|[^"\\])*+"?|'[^']*'?"""),
        ("hashes", r"#[^\n]*", f"{_TRIPLE}|{_DOUBLE}|{_SINGLE}"),
        ("rust", _SLASHES, r"""r#".*?(?:"#|\Z)|"(?:\\.|[^"\\])*+"?|'(?:\\.|[^'\\\n])\'"""),
        ("slashes", _SLASHES, rf"{_TRIPLE}|{_DOUBLE}|{_SINGLE}|`(?:\\.|[^`\\])*+`?|{_PATTERN}"),
    )
}
_FAMILIES = {
    **dict.fromkeys(("sh", "bash", "zsh", "ksh", "bats"), "shell"),
    **dict.fromkeys(("py", "rb", "ex", "exs", "pl", "t", "r", "jl", "yml", "yaml", "toml"), "hashes"),
    **dict.fromkeys(("csv", "tsv", "jsonl"), "rows"),
    "rs": "rust",
}
_CONTINUES = re.compile(r"[)\]}]|(end|fi|done|esac|else|elif|elsif|except|finally|rescue|catch|then|do)\b(?! *[=.])")
_DECORATOR = re.compile(r"@(?!test )|#\[|\[[A-Z]\w*(\(.*\))?\]$")


@dataclass(frozen=True)
class Line:
    text: str
    """As written. A string or comment that runs over several lines keeps them together."""
    code: str
    """Without indentation and comments, and with every string as `""`."""

    @property
    def indent(self) -> int:
        return len(self.text) - len(self.text.lstrip())


@dataclass
class Statement:
    frame: list[Line] = field(default_factory=list)
    """The lines at its own indentation: decorators, the opening line, `else`, closing brackets."""
    bodies: list[list["Statement"]] = field(default_factory=list)
    """What is indented under each of those."""
    lines: list[Line] = field(default_factory=list)

    @property
    def head(self) -> str:
        """The opening line's code. Empty while there are only decorators."""
        codes = (line.code for line in self.frame)
        return next((code for code in codes if not _DECORATOR.match(code) and code[0] not in ")]}"), "")

    @property
    def decorators(self) -> list[str]:
        return [line.code for line in self.frame if _DECORATOR.match(line.code)]


def suffix_of(path: str) -> str:
    _, dot, suffix = path.rpartition("/")[2].rpartition(".")
    return suffix.lower() if dot else ""


def family_of(path: str, text: str) -> str:
    if suffix := suffix_of(path):
        return _FAMILIES.get(suffix, "slashes")
    return "hashes" if re.search(r"(?m)^(#!.*(python|ruby|perl|node)|def |import |from )", text) else "shell"


def filled_lines(text: str) -> list[str]:
    return [line for raw in text.split("\n") if (line := raw.rstrip())]


def read_lines(text: str, family: str) -> Iterator[Line]:
    """Lines that hold no code are left out."""
    text = "\n".join(filled_lines(text)) + "\n"
    start = done = 0
    code: list[str] = []
    for token in _TOKENS[family].finditer(text):
        code += [text[done : token.start()], '""' if token["string"] else " " if token["comment"] else token[0]]
        done = token.end()
        if token[0] == "\n" or done == len(text):
            if joined := "".join(code).strip():
                yield Line(text[start:done].rstrip(), joined)
            start, code = done, []


def statements(lines: Sequence[Line], depth: int = 0) -> list[Statement]:
    found: list[Statement] = []
    position = 0
    undecided = False
    while position < len(lines):
        line, end = lines[position], position + 1
        indent = line.indent
        while depth < MAX_DEPTH and end < len(lines) and lines[end].indent > indent:
            end += 1
        if not found or not (undecided or _continues(found[-1], line)):
            found.append(Statement())
            undecided = True
        undecided = undecided and bool(_DECORATOR.match(line.code) or (found[-1].frame and line.code[0] in ")]}"))
        found[-1].frame.append(line)
        found[-1].bodies.append(statements(lines[position + 1 : end], depth + 1))
        found[-1].lines += lines[position:end]
        position = end
    return found


def _continues(statement: Statement, line: Line) -> bool:
    brace_on_its_own_line = line.code == "{" and statement.lines[-1].code[-1] not in ",;}"
    return brace_on_its_own_line or bool(_CONTINUES.match(line.code))
