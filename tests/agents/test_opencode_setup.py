"""Finding the operator's OpenCode, model and login."""

import json
import time
from contextlib import asynccontextmanager

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.parts import need
from towline.agents import default_model, install_opencode
from towline.agents.opencode.operator import Operator
from towline.agents.opencode.program import find
from towline.agents.opencode.repository import read_jsonc, write_config_folder
from towline.agents.protocol import FinalText
from towline.errors import BadSetup, Refusal
from towline.home import Home
from towline.rehearsal.model import Shell, steps
from towline.sandbox import Sandbox
from towline.settings.model import SandboxSettings
from towline.text.secrets import scrub

pytestmark = pytest.mark.anyio
JSON = st.recursive(st.text('a/*,"\\]} \n') | st.integers(), st.lists, max_leaves=8)


def program(folder, name, script):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / name).write_text(f"#!/bin/sh\n{script}\n")
    (folder / name).chmod(0o755)


def operator_with(bench, providers, **variables):
    need("opencode")
    config = bench.model.opencode_config(catalogue="scripted" not in providers)
    config["providers"] = {name: config["providers"].get(name, {}) | given for name, given in providers.items()}
    bench.as_new_operator(OPENCODE_CONFIG_CONTENT=json.dumps(config), **variables)


@asynccontextmanager
async def operators_opencode(bench):
    async with Operator(bench.folder, bench.environ)._server(await find(bench.folder, bench.environ), {}) as api:
        yield api


async def log_in(bench, integration, **value):
    async with operators_opencode(bench) as api:
        await api.call("POST", "credential", {"integrationID": integration, "value": value})


def stored(bench):
    return b"".join(path.read_bytes() for path in (bench.folder / "session").rglob("*") if path.is_file())


async def test_a_missing_or_old_opencode_gives_the_install_command(bench):
    bench.as_new_operator(PATH=str(bench.folder / "bin"))
    with pytest.raises(BadSetup, match=r"not installed\. Install it with: npm install"):
        await bench.check()
    program(bench.folder / "bin", "opencode", "echo 1.4.2")
    with pytest.raises(BadSetup, match=r"is OpenCode 1\.4\.2.*npm install"):
        await bench.check()


async def test_a_fetched_opencode_is_found_behind_an_old_one(bench, monkeypatch):
    fetch = (
        f'/bin/mkdir -p node_modules/.bin; /bin/ln -s {need("opencode")} node_modules/.bin/opencode; echo "$@" > asked'
    )
    program(bench.folder / "bin", "npm", fetch)
    program(bench.folder / "bin", "opencode", "echo 1.4.2")
    monkeypatch.setenv("PATH", str(bench.folder / "bin"))
    monkeypatch.setenv("HOME", str(bench.folder))
    bench.as_new_operator(PATH=str(bench.folder / "bin"))
    home = Home(bench.folder / "home")
    await install_opencode(home.tools)
    assert "@opencode/cli@2.2.5" in (home.tools / "asked").read_text()
    assert await default_model(home, bench.environ) == bench.model.name


async def test_a_failed_fetch_says_what_npm_said(bench, monkeypatch):
    program(bench.folder / "bin", "npm", "echo no network; exit 1")
    monkeypatch.setenv("PATH", str(bench.folder / "bin"))
    with pytest.raises(BadSetup, match="no network"):
        await install_opencode(bench.folder / "tools")


async def test_a_wrong_model_is_told_apart_from_a_missing_login(bench, monkeypatch):
    need("opencode")
    monkeypatch.setattr(Operator, "forget", lambda _: None)  # Reading the catalogue again takes seconds.
    bench.as_new_operator(OPENCODE_CONFIG_CONTENT=json.dumps(bench.model.opencode_config(catalogue=True)))
    assert (await bench.check()).endswith(", scripted/text")
    for model, message in {
        "scripted/txet": "Did you mean scripted/text",
        "mistral/large": "no login for mistral. Run: opencode auth login mistral, or set MISTRAL_API_KEY",
    }.items():
        bench.choose(model=model)
        with pytest.raises(BadSetup, match=message):
            await bench.check()
    assert bench.model.requests == []


async def test_built_in_providers_get_their_key_from_a_variable_and_no_mcp_server_starts(bench):
    urls = {"anthropic": "/v1", "openai": "/v1", "google": "/v1beta"}
    operator_with(bench, {name: {"settings": {"baseURL": bench.model.url + end}} for name, end in urls.items()})
    mcp = {"servers": {"x": {"type": "local", "command": ["touch", str(bench.folder / "mcp-ran")]}}}
    (config := bench.folder / "operator/config/opencode/opencode.json").parent.mkdir(parents=True)
    config.write_text(json.dumps({"mcp": mcp}))
    bench.model.script = steps(Shell("echo hello"), "Done.")
    models = {
        "anthropic/claude-haiku-5-5#low": "x-api-key",
        "openai/gpt-6.1-terra": "authorization",
        "google/gemini-4-argon": "x-goog-api-key",
    }
    for model, header in models.items():
        bench.choose(model=model)
        assert await bench.run(message=model) == FinalText("Done.")
        assert bench.model.requests[-1].headers[header].endswith(bench.model.key)
        assert "hello" in bench.results[0]
    assert [charge.tokens for charge in bench.charges] == [1100] * 6
    assert not (bench.folder / "mcp-ran").exists()


async def test_a_subscriptions_tokens_stay_outside(bench):
    operator_with(bench, {"openai": {"settings": {"baseURL": f"{bench.model.url}/v1"}}}, OPENAI_API_KEY="")
    tokens = {"access": "access-token-of-today", "refresh": "refresh-token-for-ever"}
    expires = int(time.time() + 86400) * 1000
    metadata = {"accountID": "account-7"}
    await log_in(
        bench, "openai", type="oauth", methodID="chatgpt-browser", expires=expires, metadata=metadata, **tokens
    )
    bench.choose(model="openai/gpt-6.1-terra")
    assert await bench.run() == FinalText("Done.")
    assert {(said.key, said.headers["chatgpt-account-id"]) for said in bench.model.requests} == {
        (tokens["access"], "account-7")
    }
    assert not any(token.encode() in stored(bench) for token in tokens.values())
    assert scrub(tokens["access"]) == "[redacted]"


RENEWING_PLUGIN = """
export default {
  id: "renewing",
  setup: (context) => context.integration.transform((integrations) => integrations.method.update({
    integrationID: "scripted",
    method: {id: "scripted", type: "oauth", label: "Scripted"},
    authorize: async () => { throw new Error("unused") },
    refresh: async (old) => ({...old, access: "the-new-access-token", refresh: "rotated", expires: Date.now() + 9e6}),
  })),
}
"""


async def test_the_operators_own_opencode_renews_a_token_that_is_running_out(bench):
    operator_with(bench, {"scripted": {"settings": {"baseURL": f"{bench.model.url}/v1"}}})
    (plugin := bench.folder / "operator/config/opencode/plugins/renewing.js").parent.mkdir(parents=True)
    plugin.write_text(RENEWING_PLUGIN)
    login = {"type": "oauth", "methodID": "scripted", "access": "the-old-access-token", "refresh": "first"}
    await log_in(bench, "scripted", expires=int(time.time() + 100) * 1000, **login)
    await bench.run()
    assert [said.key for said in bench.model.requests] == ["the-new-access-token"]


async def test_a_login_that_cannot_be_hidden_needs_consent_and_gets_no_strangers_text(bench, monkeypatch):
    operator_with(bench, {"scripted": {}})
    monkeypatch.setattr("towline.agents.opencode.route.Route.hidden", False)
    bench.sandbox = Sandbox(SandboxSettings(hosts=(bench.model.url.removeprefix("http://"),)))
    with pytest.raises(BadSetup, match="expose_login"):
        await bench.check()
    bench.choose(expose_login=True)
    assert "login visible to the agent" in await bench.check()
    assert await bench.run() == FinalText("Done.")
    assert [charge.usd for charge in bench.charges] == [pytest.approx(0.0045)]
    with pytest.raises(Refusal, match="stranger"):
        await bench.run("triage", message="second", stranger=True)


@given(st.dictionaries(st.text("a/*,"), JSON, min_size=1, max_size=3))
def test_comments_and_last_commas_change_nothing(value):
    text = f'\ufeff// a "start\r\n{json.dumps(value)[:-1]}, /* }} */ }}'
    assert read_jsonc(text, "test") == value


def test_a_broken_config_on_the_base_is_named(tmp_path):
    with pytest.raises(BadSetup, match=r"opencode\.json on the base branch is not valid JSON"):
        write_config_folder(tmp_path, {"opencode.json": b"{"})


def test_only_definitions_reach_the_config_folder(tmp_path):
    agent = {"prompt": "{file:./careful.txt}", "model": "other/big", "request": {"headers": {"a": "b"}}}
    files = {
        ".opencode/opencode.json": json.dumps({"agent": {"careful": agent}, "plugin": ["x"], "shell": "x"}).encode(),
        ".opencode/careful.txt": b"Take care.",
        ".opencode/skills/../../../escaped": b"",
        ".opencode/tools/run.ts": b"",
    }
    write_config_folder(tmp_path / "config", files)
    [written] = (path for path in tmp_path.rglob("*") if path.is_file())
    assert json.loads(written.read_text()) == {"agent": {"careful": {"prompt": "Take care."}}}
