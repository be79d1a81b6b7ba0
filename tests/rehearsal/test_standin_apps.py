import time

import jwt


def signed(app, seconds=540):
    now = int(time.time())
    return jwt.encode({"iss": str(app["id"]), "iat": now - 60, "exp": now + seconds}, app["pem"], "RS256")


def test_an_app_trades_its_jwt_for_a_token_that_is_narrow_and_expires(project):
    project("POST /orgs/acme/repos", {"name": "other"})
    app = project("POST /_stand-in/apps", {"slug": "tow", "token_seconds": 300, "repositories": ["widgets"]})
    key = signed(app)
    assert project("GET /app", token=key)["slug"] == "tow"
    assert [project.status("GET /app", token=bad) for bad in (signed(app, 3600), "standin-token-bot")] == [401, 401]
    assert project.status("GET /repos/acme/other/installation", token=key) == 404
    mint = f"POST /app/installations/{project('GET ~/installation', token=key)['id']}/access_tokens"
    assert project.status(mint, {"permissions": {"workflows": "write"}}, token=key) == 422
    assert project.status(mint, {"repositories": ["other"]}, token=key) == 422

    reader = project(mint, {"permissions": {"issues": "read"}}, token=key)["token"]
    refused = project.send("POST ~/issues", {"title": "x"}, token=reader)
    assert (refused.status_code, refused.headers["X-Accepted-GitHub-Permissions"]) == (403, "issues=write")

    token = project(mint, {"repositories": ["widgets"]}, token=key)["token"]
    assert project("POST ~/issues", {"title": "x"}, token=token)["user"]["login"] == "tow[bot]"
    assert project.status("POST /repos/acme/other/issues", {"title": "x"}, token=token) == 403
    assert project.status("GET /user", token=token) == 403
    project.push("topic", {"a": "a\n"}, token=token)

    project("POST /_stand-in/clock", {"seconds": 301})
    assert project.status("GET ~", token=token) == 401
    assert "Authentication failed" in project.try_git("push", project.remote(token=token), "HEAD:topic").stderr
    token = project(mint, token=key)["token"]
    project("DELETE /_stand-in/installation-tokens")
    assert project.status("GET ~", token=token) == 401
