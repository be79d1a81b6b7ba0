"""Which token goes where."""

import asyncio
import json

import jwt
import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.forge.scripted import REPO, Scripted, comment, error, in_turn, issue, repository
from towline.errors import BadSetup, Outage
from towline.forge import Forges
from towline.forge.github import web_url
from towline.forge.rest import timestamp
from towline.settings.model import Settings
from towline.text.secrets import scrub

pytestmark = pytest.mark.anyio

MINT = "POST /app/installations/5/access_tokens"


@pytest.fixture
def path_with_gh(tmp_path):
    (tmp_path / "gh").write_text('#!/bin/sh\necho "from-gh-for-$4"\n')
    (tmp_path / "gh").chmod(0o755)
    return {"PATH": str(tmp_path)}


@pytest.mark.parametrize(
    ("environ", "token"),
    [
        ({"TOWLINE_TOKEN": " first-token\r\n", "GITHUB_TOKEN": "second-token"}, "first-token"),
        ({"TOWLINE_TOKEN": "", "GITHUB_TOKEN": "second-token", "GH_TOKEN": "third-token"}, "second-token"),
        ({"GH_TOKEN": "third-token"}, "third-token"),
        ({}, "from-gh-for-github.com"),
    ],
)
async def test_the_first_token_found_is_used_and_kept_secret(path_with_gh, environ, token):
    forge = Scripted(path_with_gh | environ).open(api_url="https://api.github.com")
    assert await forge.git_token() == token
    assert token not in scrub(f"<{token}>")


@pytest.mark.parametrize(
    ("environ", "forge", "remedy"),
    [
        ({}, {}, "gh auth login"),
        ({"TOWLINE_TOKEN": "two\nlines"}, {}, "the token alone"),
        ({"GITHUB_TOKEN": "for-github", "GH_TOKEN": "for-github"}, {"kind": "gitea"}, "set TOWLINE_TOKEN"),
        ({"TOWLINE_TOKEN": "for-gitea"}, {"kind": "gitea", "api_url": "https://api.github.com"}, "needs forge.api_url"),
        ({}, {"app_id": 1}, "both forge.app_id and forge.app_key"),
        ({}, {"app_id": 1, "app_key": "missing.pem"}, "cannot read forge.app_key"),
        ({}, {"app_id": 1, "app_key": __file__}, "not an RSA private key"),
    ],
)
async def test_a_bad_sign_in_gives_the_remedy(tmp_path, environ, forge, remedy):
    with pytest.raises(BadSetup, match=remedy):
        Scripted({"PATH": str(tmp_path)} | environ).open(**forge)


async def test_gh_is_never_asked_for_gitea(path_with_gh):
    with pytest.raises(BadSetup):
        Scripted(path_with_gh).open(kind="gitea")


@pytest.mark.parametrize(
    ("api_url", "graphql", "web"),
    [
        ("https://api.github.com", "https://api.github.com/graphql", "https://github.com"),
        ("https://git.acme.test/api/v3/", "https://git.acme.test/api/graphql", "https://git.acme.test"),
        ("https://api.acme.ghe.com", "https://api.acme.ghe.com/graphql", "https://acme.ghe.com"),
    ],
)
async def test_each_kind_of_host_has_its_graphql_address(api, api_url, graphql, web):
    address = f"{api_url.rstrip('/')}{REPO}/issues/1"
    api.routes |= {address: issue(1), f"{address}/events": [], graphql: error(500)}
    with pytest.raises(Outage):
        await api.open(api_url=api_url).edits(1)
    assert {str(request.url) for request in api.requests if request.method == "POST"} == {graphql}
    assert web_url(api_url) == web


async def test_the_token_built_into_actions_finds_its_bot(api, forge):
    api.routes |= {
        REPO: repository(permissions={"push": False}),
        "/user": error(403, "Resource not accessible by integration"),
        "/graphql": {"data": {"viewer": {"login": "github-actions[bot]"}}},
        "/users/github-actions[bot]": {"id": 41, "login": "github-actions[bot]", "type": "Bot"},
    }
    found = await forge.repository()
    assert (found.me.id, found.me.bot, found.can_push) == (41, True, True)


@pytest.fixture(scope="module")
def key():
    return rsa.generate_private_key(65537, 2048)


@pytest.fixture
def app(api, key, tmp_path):
    def mint(request):
        proof = request.headers["authorization"].removeprefix("Bearer ")
        claims = jwt.decode(proof, key.public_key(), ["RS256"], options={"verify_iat": False, "verify_exp": False})
        assert claims["iss"] == "12" and claims["iat"] < api.time.now < claims["exp"] <= api.time.now + 600
        token = f"minted-token-{len(api.requests)}"
        return {"token": token, "expires_at": timestamp(api.time.now + 3600), "permissions": {"contents": "write"}}

    pem = key.private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    (tmp_path / "app.pem").write_bytes(b"\xef\xbb\xbf" + pem.replace(b"\n", b"\r\n"))
    api.routes |= {
        f"{REPO}/installation": {"id": 5, "app_slug": "acme-app"},
        MINT: mint,
        "/users/acme-app[bot]": {"id": 40, "login": "acme-app[bot]", "type": "Bot"},
    }
    return api.open(app_id=12, app_key=tmp_path / "app.pem")


async def test_an_app_shares_one_token_and_renews_it_well_before_it_ends(api, app):
    (first,) = set(await asyncio.gather(*(app.git_token() for _ in range(5))))
    found = await app.repository()
    assert (found.app_name, found.me.login, found.can_push) == ("acme-app", "acme-app[bot]", True)
    api.time.now += 2900
    assert await app.git_token() == first
    api.time.now += 200
    assert (second := await app.git_token()) != first
    assert second not in scrub(second)


async def test_a_write_that_met_a_revoked_token_goes_again_with_a_new_one(api, app):
    api.routes[f"{REPO}/issues/1/comments"] = in_turn(error(401), comment(1))
    await app.create_comment(1, "Text")
    first, second = (request for request in api.requests if request.url.path.endswith("/comments"))
    assert first.headers["authorization"] != second.headers["authorization"]
    assert json.loads(second.content) == {"body": "Text"}


async def test_minting_that_fails_twice_is_an_outage_that_passes(api, app):
    mint, api.routes[MINT] = api.routes[MINT], error(500)
    with pytest.raises(Outage):
        await app.git_token()
    api.routes[MINT] = mint
    assert await app.git_token()


async def test_an_app_that_is_not_installed_says_so(api, app):
    del api.routes[f"{REPO}/installation"]
    with pytest.raises(BadSetup, match="not installed on acme/widgets"):
        await app.repository()


async def test_the_environments_proxy_is_used(monkeypatch):
    seen = []

    async def proxy(reader, writer):
        seen.append(await reader.readuntil(b"\r\n\r\n"))
        writer.write(b"HTTP/1.1 502 Bad Gateway\r\ncontent-length: 0\r\n\r\n")
        writer.close()

    async with await asyncio.start_server(proxy, "127.0.0.1", 0) as server:
        monkeypatch.setenv("https_proxy", f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}")
        monkeypatch.setenv("no_proxy", "")
        async with Forges(environ={"TOWLINE_TOKEN": "proxied-token"}, clock=Scripted().time.clock) as forges:
            settings = Settings.model_validate({"repo": "acme/widgets", "forge": {"api_url": "https://api.forge.test"}})
            with pytest.raises(Outage):
                await forges.open(settings).repository()
    assert seen[0].startswith(b"CONNECT api.forge.test:443") and b"proxied-token" not in seen[0]


def test_the_environments_ca_bundle_is_loaded(monkeypatch, tmp_path):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "missing.pem"))
    with pytest.raises(BadSetup, match="SSL_CERT_FILE"):
        Forges()
