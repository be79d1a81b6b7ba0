import pytest

from tests.forge.scripted import Scripted


@pytest.fixture
async def api():
    scripted = Scripted()
    async with scripted.forges:
        yield scripted


@pytest.fixture
def forge(api):
    return api.open()
