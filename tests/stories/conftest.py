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
def world(shared_world):
    return shared_world().start()
