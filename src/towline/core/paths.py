"""Which paths are tests, documentation, CI definitions or otherwise special. Patterns are gitignore-style."""

import re
from collections.abc import Callable
from functools import cache

from pathspec import GitIgnoreSpec

CI = (
    "/.github/workflows/", "/.github/actions/", "/.gitea/workflows/", "/.gitea/actions/", "/.forgejo/workflows/",
    "/.forgejo/actions/", "action.yml", "action.yaml", "/.circleci/", "/.buildkite/", "/.woodpecker*", "/.drone.yml",
    "/.gitlab-ci.yml", "/.travis.yml", "/.cirrus.yml", "azure-pipelines*.yml", "appveyor.yml", ".appveyor.yml",
    "Jenkinsfile", "/.ci/",
)  # fmt: skip
DEPENDENCIES = (
    "pyproject.toml", "setup.py", "setup.cfg", "requirements*.txt", "requirements*.in", "**/requirements/*.txt",
    "constraints*.txt", "Pipfile", "environment.yml", "pylock*.toml", "*.lock", "*.lockb", "*.lockfile", "package.json",
    "package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "pnpm-workspace.yaml", ".npmrc", ".yarnrc*",
    "deno.json*", "Cargo.toml", ".cargo/", "go.mod", "go.sum", "go.work", "pom.xml", ".mvn/", "*.gradle",
    "*.gradle.kts", "gradle/", "Gemfile", "*.gemspec", "composer.json", "mix.exs", "*.csproj", "packages.lock.json",
    "Package.swift", "Package.resolved", "pubspec.yaml", ".gitmodules", ".lfsconfig", ".gitattributes",
)  # fmt: skip
AGENTS = (
    "AGENTS.md", "CLAUDE.md", "GEMINI.md", "opencode.json", "opencode.jsonc", ".opencode/", ".claude/", ".codex/",
    ".gemini/", ".agents/", ".cursor/", ".cursorrules", ".mcp.json", "copilot-instructions.md", "CONTRIBUTING*",
    "pull_request_template*", "/.github/instructions/",
)  # fmt: skip
PROTECTED = (*CI, *DEPENDENCIES, *AGENTS, "towline.toml", "CODEOWNERS", "dependabot.yml", ".pre-commit-config.yaml")
_SOURCE = (
    "js", "mjs", "cjs", "jsx", "ts", "mts", "cts", "tsx", "py", "rb", "sh", "bash", "exs", "rs", "c", "cc", "cpp",
    "cxx", "dart", "php", "lua", "pl", "zig", "clj", "swift",
)  # fmt: skip
TESTS = (
    "tests/", "test/", "__tests__/", "e2e/", "*.tests/", "testdata/", "__snapshots__/", "__mocks__/", "test_*.py",
    "*_test.py", "tests.py", "conftest.py", "*_test.go", "*_test.rb", "*_test.exs", "*.bats", "**/spec/**/*.rb",
    "**/spec/fixtures/", "**/spec/support/",
    *(f"{stem}.{suffix}" for stem in ("*.test", "*.spec", "*_spec") for suffix in _SOURCE),
)  # fmt: skip
# Production files have these names too, as `spec/schema.json` and `ab-test.js` show.
_DOUBTFUL = ("spec/", "*.test.*", "*.spec.*", "!**/spec/**/openapi.*", "!**/spec/**/swagger.*")
# In their usual letter case (not `Latest.java`), and outside the folders that hold a product's entry points.
_DOUBTFUL_SOURCE = re.compile(
    rf"(.+[_-]test|test-.+)\.({'|'.join(_SOURCE)})|test\.([cm]?js|ts)|test_.+\.(sh|bash)|.+\.cy\.[jt]sx?"
    r"|.*[a-z\d]Tests?\.(java|kt)"
)
_ENTRY_POINTS = re.compile(r"(^|/)(src/main|commands|bin|pages|routes|migrations)/")
DOCS = ("*.md", "*.rst", "*.adoc", "/docs/**/*.txt", "/docs/**/*.png", "/docs/**/*.svg", "LICENSE", "NOTICE")


@cache
def _spec(patterns: tuple[str, ...]) -> GitIgnoreSpec:
    return GitIgnoreSpec.from_lines(pattern.strip().lower() for pattern in patterns)


def matcher(patterns: tuple[str, ...]) -> Callable[[str], bool]:
    """Letter case is ignored, because it is on many people's disks."""
    spec = _spec(patterns)
    return lambda path: spec.match_file(path.lower())


def is_ci(path: str) -> bool:
    return matcher(CI)(path)


def is_doc(path: str) -> bool:
    return matcher(DOCS)(path)


def is_test(path: str, configured: tuple[str, ...]) -> bool:
    """Beyond doubt, which earns the tests' larger allowance at the gate."""
    return matcher(TESTS + configured)(path)


def may_be_test(path: str, configured: tuple[str, ...]) -> bool:
    """Also where the name leaves doubt, which is enough to guard the file against weakening."""
    if (verdict := _spec(TESTS + configured).check_file(path.lower()).include) is not None:
        return verdict
    named_as_one = _DOUBTFUL_SOURCE.fullmatch(path.rpartition("/")[2]) and not _ENTRY_POINTS.search(path)
    return bool(named_as_one) or matcher(_DOUBTFUL)(path)


def is_protected(path: str, configured: tuple[str, ...]) -> bool:
    # Matched apart, so that a configured "!pattern" cannot lift a built-in protection.
    return matcher(PROTECTED)(path) or matcher(configured)(path)
