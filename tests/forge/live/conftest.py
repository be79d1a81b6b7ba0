from contextlib import AsyncExitStack, ExitStack

import pytest

from tests.forge.gitea_server import running_gitea
from tests.forge.live.worlds import USERS, GiteaWorld
from towline.forge import Forges


@pytest.fixture(scope="package")
def gitea_server():
    with running_gitea(*USERS) as server, ExitStack() as stack:
        clients = {user: stack.enter_context(server.api(user)) for user in USERS}
        clients["maint"].post("/orgs", json={"username": "acme"})
        yield server, clients


@pytest.fixture
def gitea(gitea_server, tmp_path):
    server, clients = gitea_server
    return GiteaWorld(server.api_url, server.tokens, clients, tmp_path)


@pytest.fixture(params=["gitea"])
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
