import contextlib

from hypothesis import given
from hypothesis import strategies as st

from towline.rehearsal.standin.query_language import Parser, QueryError

EDITS = """
query Edits($number: Int! = 1, $after: String) {
  repository(owner: "acme", name: "widgets") {  # a comment
    subject: issueOrPullRequest(number: $number) { ... on Issue {
      editor { login }
      userContentEdits(first: 2, after: $after) {
        pageInfo { hasNextPage endCursor }
        nodes { editedAt editor { __typename login ... on Bot { databaseId } } }
      }
    } }
  }
}"""


def ask(people, query, **variables):
    return people("POST /graphql", {"query": query, "variables": variables})


def test_edits_come_newest_first_and_end_with_the_first_text(tracker):
    def history(**variables):
        return ask(tracker, EDITS, **variables)["data"]["repository"]["subject"]["userContentEdits"]

    assert history()["nodes"] == []
    bot = tracker("PUT /_stand-in/users/tidy[bot]", {"permission": "write"})["id"]
    for user in ("second", "tidy[bot]"):
        tracker("PATCH ~/issues/1", {"body": user}, user)
    first = history()
    rest = history(after=first["pageInfo"]["endCursor"])
    assert [node["editor"] for node in first["nodes"] + rest["nodes"]] == [
        {"__typename": "Bot", "login": "tidy", "databaseId": bot},
        {"__typename": "User", "login": "second"},
        {"__typename": "User", "login": "maint"},
    ]
    assert (first["pageInfo"]["hasNextPage"], rest["pageInfo"]["hasNextPage"]) == (True, False)


def test_errors_arrive_with_status_200(tracker):
    missing = ask(tracker, EDITS, number=9)
    assert (missing["data"], missing["errors"][0]["type"]) == ({"repository": {"subject": None}}, "NOT_FOUND")
    unknown = ask(tracker, EDITS.replace("editor { login }", "editor { databaseId }"))
    assert unknown == {"errors": [{"message": "Field 'databaseId' doesn't exist on type 'Actor'"}]}
    tracker.fault("primary_limit", path="/graphql")
    assert ask(tracker, EDITS)["errors"][0]["type"] == "RATE_LIMITED"


def test_a_draft_is_found_from_its_issue_and_merges_once_ready(project):
    project.issue()
    id = project.propose(body="resolves acme/widgets#1", draft=True)["node_id"]
    closers = '{ repository(owner: "acme", name: "widgets") { issue(number: 1) { all: %s { nodes { id isDraft } } } } }'
    found = ask(project, closers % "closedByPullRequestsReferences(first: 9)")["data"]["repository"]["issue"]["all"]
    assert found["nodes"] == [{"id": id, "isDraft": True}]
    assert project.status("PUT ~/pulls/2/merge") == 405
    ask(
        project,
        "mutation($id: ID!) { markPullRequestReadyForReview(input: {pullRequestId: $id}) { clientMutationId } }",
        id=id,
    )
    assert project.status("PUT ~/pulls/2/merge") == 200


@given(st.integers(0, len(EDITS)), st.integers(0, 30), st.text('{}()$:!.="a1 ', max_size=4))
def test_a_damaged_query_parses_or_gets_a_query_error(start, length, insert):
    with contextlib.suppress(QueryError):
        assert Parser(EDITS[:start] + insert + EDITS[start + length :], {}).operation().inner
