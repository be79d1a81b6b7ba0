import pytest


def refusal(people, branch="topic", **remote):
    pushed = people.try_git("push", people.remote(**remote), f"+HEAD:refs/heads/{branch}")
    return pushed.stderr if pushed.returncode else None


def test_the_first_branch_pushed_becomes_the_default(tracker):
    tracker.git("init", "--template=")
    sha = tracker.push("trunk", {"a": "a\n"})
    assert tracker("GET ~")["default_branch"] == "trunk"
    assert tracker.git("ls-remote", f"{tracker.url}/acme/widgets", "HEAD").split()[0] == sha
    assert tracker("GET ~/commits/trunk")["sha"] == tracker("GET ~/branches")[0]["commit"]["sha"] == sha


def test_only_writers_push_and_nobody_moves_a_pull_requests_ref(project):
    assert "denied to guest" in refusal(project, user="guest")
    assert "Authentication failed" in refusal(project, token="wrong")
    assert "hidden ref" in project.try_git("push", project.remote(), "HEAD:refs/pull/1/head").stderr


def test_pushes_of_workflows_and_to_a_prefix_can_be_turned_down(project):
    project("PATCH /_stand-in~", {"refuse_workflows": True, "refuse_prefix": "towline/"})
    assert "GH013" in refusal(project, "towline/issue-1")
    assert refusal(project) is None
    project.commit({".github/workflows/ci.yml": "on: push\n"})
    assert "`.github/workflows/ci.yml` without `workflows` permission" in refusal(project)
    assert "without `workflows` permission" in refusal(project, "new")


def test_rules_keep_writers_from_pushing_to_a_branch(project):
    project.rule("non_fast_forward")
    project.push("main", {"a": "a\n"}, user="bot")
    project.commit({"b": "b\n"}, onto=project.first)
    assert "Cannot force-push" in refusal(project, "main", user="bot")
    project.rule("pull_request")
    assert "through a pull request" in refusal(project, "main", user="bot")


def test_a_wiki_is_a_repository_of_its_own_once_pushed_to(project):
    wiki = project.remote(repo="acme/widgets.wiki")
    assert "not found" in project.try_git("ls-remote", wiki).stderr
    sha = project.push("master", {"Home.md": "Hello\n"}, repo="acme/widgets.wiki")
    assert project.git("ls-remote", wiki, "HEAD").split()[0] == sha
    assert project.status("GET ~/branches/master") == 404


def test_deleting_a_branch_closes_its_pull_request_for_good(project):
    head = project.propose(branch="towline/issue-1")["head"]["sha"]
    assert project("GET ~/git/ref/heads/towline/issue-1")["object"]["sha"] == head
    assert [project.status("DELETE ~/git/refs/heads/towline/issue-1") for _ in range(2)] == [204, 422]
    assert project.status("PATCH ~/pulls/1", {"state": "open"}) == 422
    assert project.fetch("refs/pull/1/head") == head
    project("POST ~/git/refs", {"ref": "refs/heads/towline/issue-1", "sha": head})
    assert project("PATCH ~/pulls/1", {"state": "open"})["state"] == "open"
    assert project.status("DELETE ~/git/refs/heads/main") == 422


@pytest.mark.parametrize(("branch", "state"), [("main", "closed"), ("topic", "open")])
def test_a_commit_closes_an_issue_only_on_the_default_branch(project, branch, state):
    project.issue()
    project.push(branch, {"a": "a\n"}, message="Tidy\n\nCloses: #1")
    assert project("GET ~/issues/1")["state"] == state
