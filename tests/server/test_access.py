import re
import socket

import pytest

from tests.server.serving import served
from towline import client
from towline.server import access

pytestmark = pytest.mark.anyio


async def test_every_route_but_the_health_check_needs_the_token(stock):
    async with served(stock) as it:
        paths = (await it.client.get("/api/openapi.json"))["paths"]
        routes = [(method, re.sub(r"\{\w+\}", "1", path)) for path in paths for method in paths[path]]
        for method, path in [*routes, ("get", "/"), ("get", "/api/openapi.json"), ("get", "/healthz/../metrics")]:
            for given in ({}, {"Authorization": "Bearer"}, {"Authorization": "Bearer é".encode()}):
                reply = await it.http.request(method, path, headers=given)
                assert reply.status_code == (200 if path == "/healthz" else 401), path
        assert "towline web" in (await it.http.get("/", headers={"Accept": "text/html"})).text
        assert (await it.http.post("/webhook")).status_code == 404


async def test_a_foreign_host_or_origin_is_refused_even_with_the_token(stock):
    async with served(stock, ["Towline.test"]) as it:
        for headers, status in (
            ({"Host": "localhost:9000"}, 200),
            ({"Host": "[::1]:9000"}, 200),
            ({"Host": "towline.test", "Origin": "https://towline.test"}, 200),
            ({"Origin": it.url}, 200),
            ({"Host": "other.test"}, 403),
            ({"Host": "127.0.0.1.other.test"}, 403),
            ({"Host": "[odd"}, 403),
            ({"Origin": "null"}, 403),
            ({"Origin": "http://127.0.0.1:1"}, 403),
        ):
            assert (await it.http.get("/api/jobs", headers=it.bearer | headers)).status_code == status, headers
        assert (await it.http.get("/healthz", headers={"Host": "tunnel.test"})).status_code == 200


async def test_a_link_signs_one_browser_in(stock):
    async with served(stock) as it:
        link = await it.client.sign_in_link()
        reply = await it.http.get(link)
        cookie = reply.headers["set-cookie"]
        assert (reply.status_code, reply.headers["location"]) == (303, "/")
        assert "HttpOnly" in cookie and "SameSite" in cookie
        assert client.token_of(stock.home) not in cookie + link
        assert (await it.http.get("/api/jobs")).status_code == 200
        assert (await it.http.post("/api/scan")).status_code == 403
        assert (await it.http.post("/api/scan", headers={"Origin": it.url})).status_code == 200
        assert (await it.http.get(link)).status_code == 401

        until, _, signature = it.http.cookies[it.access.cookie].partition(".")
        it.http.cookies.clear()
        prolonged = {"Cookie": f"{it.access.cookie}={int(until) + 1}.{signature}"}
        assert (await it.http.get("/api/jobs", headers=prolonged)).status_code == 401


@pytest.mark.parametrize("span", ["LINK_SECONDS", "SESSION_SECONDS"])
async def test_links_and_sessions_run_out(stock, monkeypatch, span):
    monkeypatch.setattr(access, span, -5)
    async with served(stock) as it:
        cookie = (await it.http.get(it.access.new_link())).headers.get("set-cookie", "a=b").partition(";")[0]
        assert (await it.http.get("/api/jobs", headers={"Cookie": cookie})).status_code == 401


async def test_the_token_is_private_outlives_a_restart_and_goes_to_no_dead_daemons_port(stock):
    async with served(stock) as first:
        assert (stock.home.path / "token").stat().st_mode & 0o777 == 0o600
    async with served(stock) as second:
        assert second.bearer == first.bearer
    with socket.create_server(("127.0.0.1", 0)) as successor:
        successor.setblocking(False)
        (stock.home.path / "address").write_text(f"http://127.0.0.1:{successor.getsockname()[1]}\n")
        async with client.Client(stock.home) as late:
            with pytest.raises(client.NotRunning, match="towline run"):
                await late.runtime()
        with pytest.raises(BlockingIOError):
            successor.accept()
