import pytest

from tests.openapi.check import violations
from tests.rehearsal.people import USERS, People
from towline.rehearsal.standin import running


@pytest.fixture
def forge(tmp_path):
    """A stand-in with no repository. Whatever a test makes it say must fit GitHub's description."""
    (tmp_path / "clone").mkdir()
    with running(tmp_path / "forge", USERS) as url:
        people = People(url, tmp_path / "clone")
        with people.http:
            yield people
        misfits = violations(url, own=True)
        assert not misfits, "\n".join(misfits)


@pytest.fixture
def tracker(forge):
    """With `acme/widgets`, which has one issue and no commit."""
    forge("POST /orgs/acme/repos", {"name": "widgets"})
    forge.issue()
    return forge


@pytest.fixture
def project(forge):
    """With `acme/widgets`, which has one commit and no issue."""
    forge.first = forge.create_repo({"greeting.txt": "helo\n"})
    return forge
