import contextlib

import pytest

from tests.stories.world import World


@contextlib.contextmanager
def _worlds(tmp_path_factory):
    with contextlib.ExitStack() as stack:

        def make(**options):
            world = stack.enter_context(World(tmp_path_factory.mktemp("world"), **options))
            stack.callback(world.check)
            return world

        yield make


@pytest.fixture
def new_world(tmp_path_factory):
    """Makes worlds for one test. Each is checked at the end for faults in the log and requests that GitHub lacks."""
    with _worlds(tmp_path_factory) as make:
        yield make


@pytest.fixture(scope="module")
def shared_world(tmp_path_factory):
    """As `new_world`, for a whole module."""
    with _worlds(tmp_path_factory) as make:
        yield make


@pytest.fixture(scope="module")
def module_world(request, shared_world):
    """A module can set `WORLD` to the options that it needs."""
    return shared_world(**getattr(request.module, "WORLD", {})).start()


@pytest.fixture
def world(module_world):
    """Running already. What a story leaves open is closed after it, or every later story would pay to poll it."""
    yield module_world
    module_world.api("DELETE /_stand-in/faults")
    for issue in module_world.api("GET ~/issues?per_page=100"):
        if "pull_request" not in issue:
            module_world.api(f"PATCH ~/issues/{issue['number']}", {"state": "closed"})
