"""How JavaScript, Go, Java and Rust declare a name, and what in each reaches the whole process."""

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Language:
    declaration: re.Pattern[str] | None
    """Matches the names that a line declares. None where the compiler already refuses writes to what is shared."""
    forbidden: re.Pattern[str]
    """What reaches the runner or the whole process, or hides what it does."""
    patch: re.Pattern[str] | None = None
    """What replaces shared code until it is undone."""


_SCRIPT = Language(
    re.compile(
        r"\b(?:const|let|var) +(\{[^{}]*+\}|\[[^\[\]]*+\]|[\w$]++(?:, [\w$]++)*+)"
        r"|\b(?:class|function\*?) +([\w$]++)"
        r"|\b(?:function\*? *[\w$]*+|catch *)\(([^()]*+)\)|\(([^()]*+)\)(?:: [\w<>\[\]]++)? *=>|(?<![\w$])([\w$]++) *=>"
        r"|^(?:async )?(?!(?:if|for|while|switch|with)\b)[\w$]++\(([^()]*+)\) *\{"
    ),
    re.compile(
        r"(?<![\w$.])(eval|Function|with) *\(|\.__(proto__|define\w+)|\brequire\.(cache|extensions|main\.)"
        r"|\bexpect\.(extend|addEqualityTesters|setState)\b|\bchai\.(use|util|Assertion)\b|\bModule\._"
        r"|\bprocess\.(on|once|prependListener|remove\w*Listeners?|exit|abort|reallyExit|set\w+Callback)\("
        r"|\.(parent|runnable\(\)|_runnable)\.(tests|suites|pending|parent)\b|\bthis\.(test|suite|tests|parent)\b"
        r"|\b(it|test|describe|assert|expect)\[\"|= *(it|test|describe) *;?$"
        # What judges the tests may be called, but not handed around.
        r"|([(\[,=]|=>|\breturn) *(assert|expect|globalThis|global)\b"
        r"(?! *[.(:\[]| *\} *(=|from)| *,[\w ,]*\} *(=|from))"
    ),
    re.compile(r"(?<![\w.])(mock\.(method|getter|module)|sinon\.(stub|replace)|(jest|vi)\.(spyOn|stubGlobal))\((?!\))"),
)
_GO = Language(
    re.compile(
        r"((?<![\w.])\w++(?:, *\w++){0,9}+) *:=|\b(?:var|const) +(\w++(?:, *\w++)*+)"
        r"|\bfunc *(?:\(([^()]*+)\) *\w++|\w*+)\(([^()]*+)\)(?: *\(([^()]*+)\))?"
    ),
    re.compile(
        r"^func init\(|\b(os|syscall)\.(Exit|Setenv|Unsetenv|Clearenv|Chdir)\(|\bflag\.(Set|Lookup|CommandLine)\b"
        r"|\bunsafe\.Pointer\b"
        r"|^(func|var|const|type) (true|false|nil|len|cap|append|copy|make|new|panic|recover|error)\b"
    ),
)
_JAVA = Language(
    re.compile(
        r"(?<![\w.])(?!(?:return|else|new|throw|case)\b)"
        r"[\w.]*+[>\]]*+(?<=[\w>\]]) +(\w++) *(?=[=;:,)])"
        r"|\b(\w++) *->"
    ),
    re.compile(
        r"\b(setAccessible|trySetAccessible|privateLookupIn|addShutdownHook|setSecurityManager|halt|setFinalStatic)\("
        r"|\bSystem\.(setPropert\w+|clearProperty|exit)\(|\bUnsafe\b|^static *\{"
    ),
    re.compile(r"^(?!try\b).*\bmock(Static|Construction)\("),
)
_RUST = Language(
    None,
    re.compile(
        r"\bunsafe\b|\bmacro_rules! *(debug_)?(assert|panic|matches|vec|unreachable)|\bas +(debug_)?(assert|panic)"
        r"|\b(set_var|remove_var|set_current_dir|set_hook|process::(exit|abort))\b|#\[(ctor|global_allocator|macro_use)"
        r"|#!\[(cfg|no_main|test_runner)"
    ),
)
LANGUAGES = {"go": _GO, "java": _JAVA, "rs": _RUST}
LANGUAGES |= dict.fromkeys(("js", "mjs", "cjs", "jsx", "ts", "mts", "cts", "tsx"), _SCRIPT)
