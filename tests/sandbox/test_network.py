import asyncio
from contextlib import asynccontextmanager
from ipaddress import ip_address

import pytest

from tests.sandbox.props import PYTHON, listening, read_request, serving
from towline.errors import BadSetup
from towline.sandbox import Job, proxy
from towline.sandbox.addresses import Endpoint

pytestmark = pytest.mark.anyio

CLIENT = """
import socket, sys
for host, port in (address.split(":") for address in sys.argv[1:]):
    try:
        with socket.create_connection((host, int(port))) as call:
            call.sendall(b"ping"); call.shutdown(socket.SHUT_WR)
            print(call.makefile().read())
    except OSError:
        print("unreachable")
"""


async def database(reader, writer):
    writer.write(b"hello ")  # Like MySQL, it speaks first.
    writer.write(await reader.read())


async def calls(sandbox, *addresses, **job):
    return (await sandbox.run(Job([PYTHON, "-c", CLIENT, *addresses], **job), timeout=60)).stdout.splitlines()


@asynccontextmanager
async def a_proxy(*listed, **environ):
    """Yields a function that sends raw bytes to it and gives the whole answer."""
    served = proxy.Proxy([Endpoint.parse(entry) for entry in listed], environ)
    async with listening(lambda *stream: served.serve(stream)) as port:

        async def ask(request):
            reader, writer = await asyncio.open_connection("127.0.0.1", port)
            writer.write(request.encode())
            writer.write_eof()
            answer = await reader.read()
            writer.close()
            return answer.decode()

        yield ask


def connect(target, then=""):
    return f"CONNECT {target} HTTP/1.1\r\nHost: {target}\r\n\r\n{then}"


async def test_listed_ports_are_plain_tcp_and_others_do_not_exist(make):
    async with listening(database) as local, listening(database) as named, listening(database) as other:
        sandbox = make(hosts=[f"localhost:{local}", f"DB.test:{named}"])
        answers = await calls(sandbox, f"localhost:{local}", f"db.test:{named}", f"127.0.0.1:{other}")
        assert answers == ["hello ping", "hello ping", "unreachable"]
        assert await calls(sandbox, f"127.0.0.1:{other}", host_ports=[other]) == ["hello ping"]


async def test_a_job_reaches_the_proxy_by_its_variables_and_is_told_why_not(make, sh):
    seen = []
    async with serving({"/": "page"}) as listed, serving({"/": "private"}, seen) as other:
        fetch = f"{PYTHON} -c 'import sys, urllib.request as web; print(web.urlopen(sys.argv[1]).read())'"
        script = f"{fetch} http://index.test:{listed}/; {fetch} https://index.test:{other}/"
        done = await sh(make(hosts=[f"127.0.0.1:{listed}"]), script)
    assert (done.stdout, seen) == ("b'page'\n", [])
    assert f'403 Towline sandbox: index.test is this machine. To allow it, add "index.test:{other}"' in done.stderr


async def test_a_tunnel_carries_bytes_sent_ahead_of_its_answer():
    async with listening(database) as port, a_proxy(f"db.test:{port}") as ask:
        assert (
            await ask(connect(f"db.test:{port}", "early")) == "HTTP/1.1 200 Connection established\r\n\r\nhello early"
        )


async def test_one_connection_carries_one_plain_request():
    seen = []
    async with serving({"/a?b": "page"}, seen) as port, a_proxy(f"index.test:{port}") as ask:
        request = f"POST http://index.test:{port}/a?b HTTP/1.1\r\nHost: other\r\nContent-Length: 4\r\n\r\nbody"
        assert (await ask(request * 2)).count("page") == 1
    headers = {"host": f"index.test:{port}", "connection": "close", "content-length": "4"}
    assert seen == [("POST /a?b HTTP/1.1", headers, b"body")]


@pytest.mark.parametrize(
    "sent",
    ["nonsense\r\n\r\n", connect("index.test"), connect("index.test:99999"), "GET / HTTP/1.1\r\nHost: x\r\n\r\n"],
)
async def test_a_malformed_request_is_refused(sent):
    async with a_proxy() as ask:
        assert (await ask(sent)).startswith("HTTP/1.1 400 Towline sandbox: ")


async def test_a_name_is_resolved_once(monkeypatch):
    answers = [[ip_address("127.0.0.1")]]

    async def resolve(_):
        return answers.pop()

    monkeypatch.setattr(proxy, "resolve", resolve)
    async with listening(database) as port, a_proxy(f"127.0.0.1:{port}") as ask:
        assert (await ask(connect(f"changing.test:{port}"))).endswith("hello ")


async def test_the_operators_proxy_gets_what_the_rule_allows_with_its_login():
    seen = []

    async def outer(reader, writer):
        seen.append(await read_request(reader))
        writer.write(b"HTTP/1.1 407 No\r\n\r\n" if "banned" in seen[-1][0] else b"HTTP/1.1 200 OK\r\n\r\nfrom outside")

    async with listening(outer) as port, listening(database) as listed:
        url = f"http://me:p%40ss@127.0.0.1:{port}"
        async with a_proxy(f"db.test:{listed}", https_proxy=url, HTTP_PROXY=url, NO_PROXY="direct.test") as ask:
            assert (await ask(connect("far.test:443"))).endswith("\r\n\r\nfrom outside")
            assert (await ask("GET http://far.test/x HTTP/1.1\r\nHost: far.test\r\n\r\n")).endswith("from outside")
            assert "proxy refused banned.test:443 (407)" in await ask(connect("banned.test:443"))
            assert (await ask(connect(f"db.test:{listed}"))).endswith("hello ")
            assert (await ask(connect(f"localhost:{port}"))).startswith("HTTP/1.1 403")
            assert "the name is unknown" in await ask(connect("direct.test:443"))
    assert [line.split()[1] for line, _, _ in seen] == ["far.test:443", "http://far.test/x", "banned.test:443"]
    assert {headers["proxy-authorization"] for _, headers, _ in seen} == {"Basic bWU6cEBzcw=="}


async def test_bad_network_settings_are_named(make, monkeypatch):
    for host in ("localhost:70000", "http://localhost:80"):
        with pytest.raises(BadSetup, match=r"sandbox\.hosts"):
            await make(hosts=[host]).probe()
    monkeypatch.setenv("HTTPS_PROXY", "socks5://proxy.test:1080")
    with pytest.raises(BadSetup, match="HTTPS_PROXY should look like"):
        await make().probe()
