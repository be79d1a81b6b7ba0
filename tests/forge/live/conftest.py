from contextlib import AsyncExitStack, ExitStack

import pytest

from tests.forge.gitea_server import client_for, running_gitea
from tests.forge.live.worlds import USERS, GiteaWorld, GitHubWorld
from tests.openapi.check import violations
from towline.forge import Forges
from towline.rehearsal.standin import running


@pytest.fixture
def github(tmp_path):
    """The stand-in. Every exchange with it has to fit GitHub's published description."""
    tokens = {user: f"standin-token-{user}" for user in USERS}
    (clone := tmp_path / "clone").mkdir()
    with running(tmp_path, USERS) as url, ExitStack() as stack:
        clients = {user: stack.enter_context(client_for(url, token)) for user, token in tokens.items()}
        yield GitHubWorld(url, tokens, clients, clone)
        assert violations(url) == []


@pytest.fixture(scope="package")
def gitea_server():
    with running_gitea(*USERS, page_size=GiteaWorld.page_size) as server, ExitStack() as stack:
        clients = {user: stack.enter_context(server.api(user)) for user in USERS}
        clients["maint"].post("/orgs", json={"username": "acme"})
        yield server, clients


@pytest.fixture
def gitea(gitea_server, tmp_path):
    server, clients = gitea_server
    return GiteaWorld(server.api_url, server.tokens, clients, tmp_path)


@pytest.fixture(params=["github", "gitea"])
def world(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
async def sign_in(world):
    """Opens the world's repository as that user."""
    async with AsyncExitStack() as stack:

        def open_as(user="robot", *, clock=None, **settings):
            forges = Forges(environ={"TOWLINE_TOKEN": world.tokens.get(user, user)}, clock=clock)
            stack.push_async_exit(forges)
            return forges.open(world.settings(**settings))

        yield open_as


@pytest.fixture
def forge(sign_in):
    return sign_in(authors=["maint", "writer"])
