import httpx2
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.forge.scripted import REPO, TOKEN, redirect, repository
from towline.forge.attachments import MOST_BYTES, MOST_FILES, links_in, name_of

pytestmark = pytest.mark.anyio

UPLOADS = "https://github.com/user-attachments"
STORAGE = "https://github-production-user-asset-6210df.s3.amazonaws.com"


@pytest.fixture
def forge(api):
    return api.open(api_url="https://api.github.com")


def file(content=b"data", media_type="image/png"):
    return httpx2.Response(200, content=content, headers={"content-type": media_type})


def tokens_by_host(api):
    return {request.url.host: request.headers.get("authorization") for request in api.requests}


@pytest.mark.parametrize("private", [False, True])
async def test_the_token_goes_only_to_the_forge_and_only_for_a_private_repository(api, forge, private):
    api.routes |= {
        REPO: repository(private=private),
        f"{UPLOADS}/assets/ab-12": redirect(f"{STORAGE}/ab-12"),
        f"{STORAGE}/ab-12": file(),
        f"{UPLOADS}/files/3/run log.txt".replace(" ", "%20"): file(b"log", "application/octet-stream"),
    }
    texts = [
        f'<img src="{UPLOADS}/assets/ab-12">\r\n![]({UPLOADS}/assets/ab-12)',
        f"See {UPLOADS}/files/3/run%20log.txt.",
    ]
    files, left_out = await forge.attachments(1, texts)
    assert [(each.name, each.media_type, each.content) for each in files] == [
        ("ab-12.png", "image/png", b"data"),
        ("run_log.txt", "text/plain", b"log"),
    ]
    assert left_out == []
    sent = tokens_by_host(api)
    assert (sent["github.com"], sent[httpx2.URL(STORAGE).host]) == (f"Bearer {TOKEN}" if private else None, None)


@pytest.mark.parametrize(
    "link",
    [
        "https://other.test/user-attachments/assets/1",
        "https://github.com.other.test/user-attachments/assets/1",
        "https://github.com@other.test/user-attachments/assets/1",
        "http://github.com/user-attachments/assets/1",
        "https://github.com/acme/secret/raw/main/key",
        f"{UPLOADS}/assets/../../acme/secret/raw/main/key",
        f"{UPLOADS}/assets/%2e%2e/%2e%2e/acme/secret/raw/main/key",
    ],
)
async def test_other_links_are_not_fetched(api, forge, link):
    assert await forge.attachments(1, [f"![]({link})"]) == ([], [])
    assert api.requests == []


async def endless():
    while True:
        yield bytes(1_000_000)


@pytest.mark.parametrize(
    ("reply", "why"),
    [
        (redirect("https://other.test/file"), "not one of the forge's own hosts"),
        (redirect(f"{UPLOADS}/assets/1"), "redirects too often"),
        (httpx2.Response(200, content=endless()), "larger than 10 MB"),
        (httpx2.Response(404), "answered 404"),
        (file(b"<html>", "text/html"), "web page"),
        (httpx2.ConnectError("no route"), "no answer"),
    ],
)
async def test_a_file_that_cannot_be_had_gets_a_line(api, forge, reply, why):
    api.routes[f"{UPLOADS}/assets/1"] = reply
    files, (line,) = await forge.attachments(1, [f"{UPLOADS}/assets/1"])
    assert files == [] and why in line
    assert "other.test" not in tokens_by_host(api)


@pytest.mark.parametrize(("size", "kept", "lines"), [(1, MOST_FILES, 1), (MOST_BYTES, 2, MOST_FILES - 1)])
async def test_files_are_bounded_in_count_and_in_total_size(api, forge, size, kept, lines):
    links = [f"{UPLOADS}/files/{n}/log.txt" for n in range(100)]
    api.routes |= dict.fromkeys(links, file(bytes(size)))
    files, left_out = await forge.attachments(1, links)
    assert (len({each.name for each in files}), len(left_out)) == (kept, lines)


async def test_a_private_image_is_fetched_by_its_signed_link(api, forge):
    signed = "https://private-user-images.githubusercontent.com/1/2-ab-12.png"
    api.routes |= {
        REPO: repository(private=True),
        f"{REPO}/issues/1": {"body_html": "<p>Text</p>"},
        f"{REPO}/issues/1/comments": [{"body_html": f'<img src="{signed}?jwt=a&amp;b=c">'}],
        signed: file(),
    }
    files, _ = await forge.attachments(1, [f"{UPLOADS}/assets/ab-12"])
    assert [each.content for each in files] == [b"data"]
    assert str(api.requests[-1].url) == f"{signed}?jwt=a&b=c" and "authorization" not in api.requests[-1].headers


@given(st.sampled_from(["https://", "https://github.com/", "(attachments/", "http://xn--", "https://a:"]), st.text())
def test_any_text_gives_links_with_safe_names(start, rest):
    for url in links_in([start + rest], "https://github.com"):
        name = name_of(url.path)
        assert url.host is not None and name and "/" not in name and not name.startswith((".", "-"))
