import pytest

from towline.rehearsal.model import ScriptedModel, steps


@pytest.fixture(scope="session")
def operator(tmp_path_factory):
    """Shared, as in a daemon, so that OpenCode's set-up is discovered once."""
    from tests.agents.bench import operator_environment
    from towline.agents import Agents
    from towline.home import Home

    folder = tmp_path_factory.mktemp("operator")
    with ScriptedModel(steps("Done.")) as model:
        yield model, Agents(Home(folder / "home"), operator_environment(model, folder))


@pytest.fixture
def bench(operator, tmp_path):
    from tests.agents.bench import Bench

    model, agents = operator
    model.script = steps("Done.")
    model.requests.clear()
    model.errors.clear()
    yield Bench(tmp_path, model, agents)
    assert model.errors == []
