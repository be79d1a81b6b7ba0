import json
import shlex

import pytest

from towline.operations.setup.detection import detect

PYTEST = "python -m pytest -q --junitxml=.venv/junit.xml"
VENV = "python3 -m venv .venv"


def package(**scripts):
    return json.dumps({"scripts": scripts})


@pytest.fixture
def commands(tmp_path):
    def find(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        values = detect(tmp_path).values
        return tuple("; ".join(map(shlex.join, values.get(f"work.{k}", []))) for k in ("setup", "format", "checks"))

    return find


CASES = {
    "nothing": ({"README.md": ""}, ("", "", "")),
    "uv": (
        {"uv.lock": "", "pyproject.toml": '[dependency-groups]\ndev = ["pytest", "ruff"]\n[tool.ruff.format]'},
        ("uv sync --frozen", "uv run --frozen ruff format", f"uv run --frozen {PYTEST}"),
    ),
    "uv, with Ruff only as a linter and the tests in an extra": (
        {"uv.lock": "", "pyproject.toml": '[project.optional-dependencies]\ntest = ["pytest>=8", "ruff"]\n[tool.ruff]'},
        ("uv sync --frozen --extra=test", "", f"uv run --frozen {PYTEST}"),
    ),
    "Poetry without pytest": (
        {"pyproject.toml": '[tool.poetry.group.dev.dependencies]\nblack = "*"', "tests/test_a.py": ""},
        ("poetry install", "poetry run black .", "poetry run python -m unittest discover -s tests"),
    ),
    "PDM": ({"pdm.lock": "", "pyproject.toml": 'x = ["pytest"]'}, ("pdm install", "", f"pdm run {PYTEST}")),
    "Pipenv": ({"Pipfile": 'pytest = "*"', "Pipfile.lock": ""}, ("pipenv sync --dev", "", f"pipenv run {PYTEST}")),
    "pip with groups that include each other": (
        {
            "pyproject.toml": '\ufeff[project]\r\nname = "a"\r\n[dependency-groups]\r\n'
            'tests = ["pytest", {include-group = "b"}]\r\nb = ["six", {include-group = "tests"}]'
        },
        (f"{VENV}; .venv/bin/pip install -e . pytest six", "", f".venv/bin/{PYTEST}"),
    ),
    "setuptools": (
        {"setup.py": "setup(extras_require={'testing': ['mock']})", "tests/test_a.py": ""},
        (f"{VENV}; .venv/bin/pip install -e '.[testing]' pytest", "", f".venv/bin/{PYTEST}"),
    ),
    "Django": (
        {"requirements.txt": "django", "manage.py": "", "app/tests.py": ""},
        (f"{VENV}; .venv/bin/pip install -r requirements.txt pytest", "", ".venv/bin/python manage.py test"),
    ),
    "npm": (
        {"package.json": package(test="jest", lint="eslint .", format="prettier -w ."), "package-lock.json": ""},
        ("npm ci", "npm run format", "npm run lint; npm run test"),
    ),
    "npm's placeholder": (
        {"package.json": package(test='echo "Error: no test specified" && exit 1')},
        ("npm install", "", ""),
    ),
    "pnpm, with scripts that would not do": (
        {"package.json": package(test="vitest", lint="eslint --fix", format="prettier --check"), "pnpm-lock.yaml": ""},
        ("pnpm install --frozen-lockfile", "", "pnpm run test"),
    ),
    "Yarn 4": (
        {"package.json": package(test="jest"), "yarn.lock": "__metadata:"},
        ("yarn install --immutable", "", "yarn run test"),
    ),
    "Bun": ({"package.json": package(test="x"), "bun.lock": ""}, ("bun install --frozen-lockfile", "", "bun run test")),
    "a broken manifest": ({"package.json": '{"scripts": [', "Makefile": "test:"}, ("npm install", "", "make test")),
    "Go, with Node for the docs": (
        {"go.mod": "", "package.json": "{}"},
        ("go mod download", "go fmt ./...", "go test ./..."),
    ),
    "Rust": ({"Cargo.toml": "[workspace]"}, ("cargo fetch", "cargo fmt --all", "cargo test --workspace")),
    "Maven": ({"pom.xml": "spotless-maven-plugin", "mvnw": ""}, ("", "./mvnw -B spotless:apply", "./mvnw -B test")),
    "Gradle": ({"build.gradle.kts": ""}, ("", "", "gradle --no-daemon test")),
    "Make": (
        {"Makefile": "test := 1\n.PHONY: test\ninstall:\ndeps:\nfmt:\nall check: a.o\n"},
        ("make deps", "make fmt", "make check"),
    ),
    "two languages with tests": (
        {"Cargo.toml": "", "package.json": package(test="jest")},
        ("npm install; cargo fetch", "cargo fmt", "npm run test; cargo test"),
    ),
}


@pytest.mark.parametrize(("files", "expected"), CASES.values(), ids=CASES)
def test_commands_come_from_lock_files_and_scripts(commands, files, expected):
    assert commands(files) == expected


def test_poetry_keeps_its_environment_in_the_workspace(tmp_path):
    (tmp_path / "pyproject.toml").write_text('[tool.poetry]\nname = "a"')
    assert detect(tmp_path).values["sandbox.env"] == ["POETRY_VIRTUALENVS_IN_PROJECT=true"]
