"""uv, Poetry, PDM, Pipenv, or pip in a virtual environment."""

import re
import tomllib
from dataclasses import dataclass

from towline.operations.setup.detection.project import Argv, Commands, Manifest, Project

MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg", "Pipfile", "requirements*.txt")
TESTS = ("test*.py", "*_test.py", "test*/**/*.py", "*/test*/*.py", "*/test*.py", "src/*/test*/*.py", "pytest.ini")
FOR_TESTS = ("test", "tests", "testing", "dev")
# Inside the environment, where git does not see it when the agent runs the checks itself.
REPORT = "--junitxml=.venv/junit.xml"
# Projects that only lint with Ruff are common, and formatting one would rewrite every file.
FORMATTERS = {"ruff": (r"ruff[ .-]format", "format"), "black": (r"\bblack\b", ".")}


@dataclass(frozen=True)
class Installer:
    name: str
    setup: list[Argv]
    declared: str
    """The text that names what gets installed."""
    run: Argv
    env: tuple[str, ...] = ()

    def brings(self, package: str) -> bool:
        return bool(re.search(rf"(?im)(?:^|[\"'\s]){package}(?![\w.-])", self.declared))

    def command(self, program: str, *arguments: str) -> Argv:
        return [*self.run, program, *arguments] if self.run else [f".venv/bin/{program}", *arguments]


def _for_tests(names: list[str]) -> list[str]:
    return [name for name in FOR_TESTS if name in names][:1]


def _group(groups: Manifest, name: str, within: tuple[str, ...] = ()) -> list[str]:
    """A dependency group's requirements. The pip that comes with a new environment may be too old for `--group`."""
    found = []
    for entry in [] if name in within else groups[name].entries():
        found += [entry.text] if entry.text else _group(groups, entry["include-group"].text, (*within, name))
    return found


def _pip(project: Project, pyproject: Manifest) -> Installer:
    optional, groups = pyproject["project"]["optional-dependencies"], pyproject["dependency-groups"]
    legacy = project.text("setup.py", "setup.cfg")
    in_legacy = re.findall(r"(?m)(?:^|[\"'])(\w+)[\"']?\s*[:=]", legacy.partition("extras_require")[2])
    extras = _for_tests(optional.names() or in_legacy)
    is_package = project.files("setup.py") or pyproject["project"].names() or pyproject["build-system"].names()
    wanted = ["-e", f".[{extras[0]}]" if extras else "."] if is_package else []
    forms = ("requirements[-_]{}.txt", "{}[-_]requirements.txt", "requirements/{}.txt", "{}/requirements.txt")
    for_tests = project.files(*(form.format(name) for name in FOR_TESTS for form in forms))[:1]
    files = [*project.files("requirements.txt"), *for_tests]
    wanted += [word for file in files for word in ("-r", file)]
    wanted += [requirement for name in _for_tests(groups.names()) for requirement in _group(groups, name)]
    declared = "\n".join([*wanted, project.text(*files), *(e.text for x in extras for e in optional[x].entries())])
    install = [".venv/bin/pip", "install", *wanted]
    installer = Installer("pip", [["python3", "-m", "venv", ".venv"], install], declared, [])
    if not installer.brings("pytest"):
        install.append("pytest")
    return installer


def _installer(project: Project, pyproject: Manifest) -> Installer:
    extras = _for_tests(pyproject["project"]["optional-dependencies"].names())
    groups = [name for name in _for_tests(pyproject["dependency-groups"].names()) if name != "dev"]
    if lock := project.text("uv.lock") or project.files("uv.lock"):
        # Without --frozen, uv rewrites the lock file wherever another index is set, and a check may change no file.
        sync = ["uv", "sync", "--frozen", *(f"--extra={x}" for x in extras), *(f"--group={g}" for g in groups)]
        return Installer("uv", [sync], f"{lock}\n{project.text('pyproject.toml')}", ["uv", "run", "--frozen"])
    # Every workspace has the same path in the sandbox, so an environment kept elsewhere would be shared by all.
    if project.files("poetry.lock") or pyproject["tool"]["poetry"].names():
        install = ["poetry", "install", *(f"--extras={extra}" for extra in extras)]
        declared = project.text("pyproject.toml")
        return Installer("Poetry", [install], declared, ["poetry", "run"], ("POETRY_VIRTUALENVS_IN_PROJECT=true",))
    if project.files("pdm.lock"):
        install = ["pdm", "install", *(f"--group={extra}" for extra in extras)]
        return Installer("PDM", [install], project.text("pyproject.toml"), ["pdm", "run"])
    if project.files("Pipfile"):
        install = ["pipenv", "sync" if project.files("Pipfile.lock") else "install", "--dev"]
        return Installer("Pipenv", [install], project.text("Pipfile"), ["pipenv", "run"], ("PIPENV_VENV_IN_PROJECT=1",))
    return _pip(project, pyproject)


def _tests(project: Project, installer: Installer) -> Argv:
    if project.files("manage.py") and not installer.brings("pytest-django"):
        return installer.command("python", "manage.py", "test")
    if installer.name == "pip" or installer.brings("pytest"):
        # As a module, so that a project which is not installed is found too.
        return installer.command("python", "-m", "pytest", "-q", REPORT)
    start = ["-s", "tests"] if project.files("tests/test*.py") and not project.files("tests/__init__.py") else []
    return installer.command("python", "-m", "unittest", "discover", *start)


def detect(project: Project) -> Commands | None:
    if not project.files(*MANIFESTS, "test*.py", "tests/test*.py"):
        return None
    installer = _installer(project, project.table("pyproject.toml", tomllib.loads))
    habits = project.text(
        "pyproject.toml", "*ruff.toml", ".pre-commit-config.yaml", "Makefile", "tox.ini", ".github/workflows/*"
    )
    formats = [
        installer.command(name, argument)
        for name, (sign, argument) in FORMATTERS.items()
        if installer.brings(name) and re.search(sign, habits)
    ]
    has_tests = project.files(*TESTS) or installer.brings("pytest") or "tool.pytest" in habits
    checks = [_tests(project, installer)] if has_tests else []
    return Commands(f"Python ({installer.name})", installer.setup, formats[:1], checks, list(installer.env))
