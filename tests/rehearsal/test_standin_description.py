import json
import re

import pytest

from tests.openapi.check import description, faults_in, violations
from towline.rehearsal.standin.routing import ROUTES

MERGE = {
    "kind": "write",
    "method": "PUT",
    "path": "/repos/acme/widgets/pulls/1/merge",
    "query": "",
    "fault": None,
    "body": json.dumps({"sha": "abc"}),
    "status": 200,
    "reply": json.dumps({"sha": "def", "merged": True, "message": ""}),
}
LIST = {"method": "GET", "path": "/repositories/7/issues/comments", "body": "", "reply": "[]"}


def test_the_stand_in_invents_no_route():
    def outline(line):
        return re.sub(r"\{\w+\}", "{}", line.replace("~", "/repos/{owner}/{repo}"))

    served = {outline(f"{method} {route.path}") for method, routes in ROUTES.items() for route in routes}
    outside_rest = re.compile("/_stand-in|/graphql|/signed/|/user-attachments/|/private-user-images/")
    assert {line for line in served if not outside_rest.search(line)} == set(map(outline, description()["operations"]))


@pytest.mark.parametrize(
    "change", [{}, LIST | {"query": "sort=updated&per_page=100"}, {"status": 502, "fault": "fail"}]
)
def test_a_fitting_exchange_passes(change):
    assert list(faults_in(MERGE | change)) == []


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        ({"body": '{"shaa": "abc"}'}, "request has the undeclared key /shaa"),
        ({"body": '{"merge_method": "fast"}'}, "request at /"),
        ({"body": "{"}, "request is not JSON"),
        ({"reply": '{"sha": "def"}'}, "reply at /"),
        ({"status": 204}, "status 204 is undeclared"),
        ({"method": "POST"}, "no such operation"),
        (LIST | {"query": "state=all"}, "query has the undeclared name state"),
        (LIST | {"query": "sort=newest"}, "query sort at /"),
        (LIST | {"query": "since=yesterday"}, "query since at /"),
        (LIST | {"path": "/repos/acme/widgets/labels/agent/done"}, "no such operation"),
        ({"path": "/graphql", "reply": '{"errors": [{"message": "Parse error"}]}'}, "Parse error"),
    ],
)
def test_one_wrong_thing_is_caught(change, fault):
    assert next(faults_in(MERGE | change)).startswith(fault)


def test_violations_reads_one_users_part_of_the_log(tracker):
    tracker("POST ~/issues", {"title": "x", "bdy": "y"}, "bot")
    assert violations(tracker.url) == ["POST /repos/acme/widgets/issues: request has the undeclared key /bdy"]
    assert violations(tracker.url, user="maint") == []
    tracker("DELETE /_stand-in/log")
