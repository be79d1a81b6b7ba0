import pytest

from tests.sandbox.props import write
from towline.errors import BadSetup

pytestmark = pytest.mark.anyio
TOKEN = "forge-token-for-tests"


async def test_only_chosen_and_known_variables_get_in(either, make, sh, monkeypatch):
    for name in ("TOWLINE_TOKEN", "SOME_API_KEY", "UV_PUBLISH_TOKEN", "NPM_CONFIG__AUTH", "CARGO_REGISTRIES_A_TOKEN"):
        monkeypatch.setenv(name, "secret-value")
    monkeypatch.setenv("PASSED", "on")
    monkeypatch.setenv("PIP_INDEX_URL", "https://me:secret@index.test/simple")
    sandbox = make(enabled=either.confined, env=["PASSED", "UNSET", "SET=a=b", "BOTH=operator"])
    lines = (await sh(sandbox, "env; cat /proc/$PPID/environ", env={"BOTH": "job"})).stdout.splitlines()
    assert {"PASSED=on", "SET=a=b", "BOTH=job", "PIP_INDEX_URL=https://index.test/simple"} <= set(lines)
    assert not [line for line in lines if "secret" in line or line.startswith("UNSET")]


@pytest.mark.parametrize("entry", ["GITHUB_TOKEN", "TOWLINE_TOKEN", "COPY", f"URL=https://x:{TOKEN}@forge.test", "CLI"])
async def test_the_forge_token_cannot_be_passed_in(make, monkeypatch, entry):
    monkeypatch.setenv("TOWLINE_TOKEN", TOKEN)
    monkeypatch.setenv("COPY", TOKEN)
    monkeypatch.setenv("CLI", "token-from-gh")
    with pytest.raises(BadSetup, match=r"Take it out of sandbox\.env") as refusal:
        await make(env=[entry], forbidden=["token-from-gh"], enabled=False).probe()
    assert TOKEN not in str(refusal.value)


async def test_the_forge_token_is_kept_out_of_a_job_and_of_settings_carried_over(make, sh, monkeypatch):
    monkeypatch.setenv("GH_TOKEN", TOKEN)
    monkeypatch.setenv("GOPROXY", f"https://index.test/{TOKEN}")
    sandbox = make(env=["GITHUB_TOKEN=dummy"])
    assert (await sh(sandbox, "echo $GITHUB_TOKEN $GOPROXY")).stdout == "dummy\n"
    with pytest.raises(BadSetup):
        await sh(sandbox, "true", env={"KEY": TOKEN})


async def test_index_settings_come_along_without_their_logins(make, sh, home):
    url = "https://me:secret@index.test"
    server = "<servers><server><password>secret</password></server></servers>"
    mirror = f"<mirrors><mirror><id>m</id><mirrorOf>*</mirrorOf><url>{url}/maven</url></mirror></mirrors>"
    files = {
        ".config/pip/pip.conf": f"\ufeff[global]\r\nindex_url = {url}/pip\r\nclient-cert = secret\r\n",
        ".npmrc": f"@acme:registry = {url}/npm\n//index.test/:_authToken=secret\n",
        ".config/uv/uv.toml": f'publish-password = "secret"\n[[index]]\nurl = "{url}/uv"\n',
        ".cargo/config.toml": f'[registries.a]\nindex = "{url}/cargo"\ntoken = "secret"\n[env]\nKEY = "secret"\n',
        ".m2/settings.xml": f'<settings xmlns="urn:settings">{server}{mirror}</settings>',
    }
    write(home, files)
    seen = (await sh(make(), "env; find ~ /.cargo -type f -exec cat {} +")).stdout
    assert all(f"https://index.test/{tool}" in seen for tool in ("pip", "npm", "uv", "cargo", "maven"))
    assert "secret" not in seen


async def test_a_certificate_that_a_variable_names_is_readable(make, sh, home, monkeypatch):
    write(home, {"our certs/ca.pem": "authority", "our certs/key.pem": "secret"})
    monkeypatch.setenv("SSL_CERT_FILE", str(home / "our certs/ca.pem"))
    assert (await sh(make(), 'cat "$(dirname "$SSL_CERT_FILE")"/*')).stdout == "authority"


async def test_a_broken_settings_file_is_named_and_not_quoted(make, home):
    write(home, {".pip/pip.conf": "password = secret"})
    with pytest.raises(BadSetup, match=r"pip\.conf is not valid") as refusal:
        await make().probe()
    assert "secret" not in str(refusal.value)
