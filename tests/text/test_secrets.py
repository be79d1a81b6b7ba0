from base64 import b64encode
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from towline.text import secrets
from towline.text.secrets import MASK, found_in, remember, scrub
from towline.text.shorten import excerpt

KEY = "zz-dummy-key-4471/Qx+Lm9=Tt0pW"


@pytest.fixture(autouse=True, scope="module")
def only_our_secret():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(secrets, "_known", set())
        remember(f" {KEY}\n")
        yield


@pytest.mark.parametrize("form", [KEY, quote(KEY, safe=""), b64encode(KEY.encode()).decode()])
def test_a_known_secret_is_found_and_masked(form):
    assert found_in(f"+key = '{form}'")
    assert scrub(f"a {form} b") == f"a {MASK} b"


@pytest.mark.parametrize(
    ("name", "value", "is_secret"),
    [
        ("MODEL_API_KEY", "yy-model-key-1234", True),
        ("index_password", "Index-Login-77", True),
        ("POSTGRES_PASSWORD", "postgres", False),
        ("SECRET_KEY", "not-a-real-secret", False),
        ("SIGNING_KEY", "/etc/keys/id_ed25519", False),
        ("KEYBOARD", "layout-number-105", False),
    ],
)
def test_a_variable_is_a_secret_by_its_name_and_the_look_of_its_value(name, value, is_secret):
    secrets.remember_variables({name: value})
    assert found_in(value) == is_secret


@pytest.mark.parametrize("user", ["a:", "ab:", "abc:"])
def test_it_is_found_inside_longer_base64(user):
    encoded = b64encode(f"{user}{KEY}!".encode()).decode()
    assert found_in(encoded)
    assert len(scrub(encoded).replace(MASK, "")) < 12


@pytest.mark.parametrize("cut", range(8, len(KEY)))
def test_what_a_cut_leaves_is_masked(cut):
    assert scrub(f"a {KEY[:cut]}") == f"a {MASK}"
    assert scrub(f"a {KEY[:cut]}… b\n{KEY[-cut:]} c") == f"a {MASK}… b\n{MASK} c"


@pytest.mark.parametrize("filler", ["\u200b", "\x1b[0m"])
def test_an_unseen_character_does_not_hide_it(filler):
    assert scrub(filler.join(KEY)) == MASK


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("ghp_" + "a1" * 18, MASK),
        ("%3Aghs_" + "a1" * 18, f"%3A{MASK}"),
        ("github_pat_" + "a1_" * 20, MASK),
        ("sk-ant-api03-" + "aB" * 20, MASK),
        ("AKIA" + "A1" * 8, MASK),
        ("https://me:hunter2@example.com/a", f"https://me:{MASK}@example.com/a"),
        ("Authorization: Bearer " + "a" * 20, f"Authorization: Bearer {MASK}"),
        ("-----BEGIN RSA PRIVATE KEY-----\nAAAA\n-----END RSA PRIVATE KEY-----\nb", f"{MASK}\nb"),
    ],
)
def test_a_token_shape_is_masked_but_does_not_stop_a_diff(text, left):
    assert scrub(text) == left
    assert not found_in(text)


def test_short_values_and_ordinary_text_are_left_alone():
    remember("main")
    remember("standin-token-maintainer")
    text = "maintainer of main: task-management-system-for-everyone-2024 at https://example.com:8080/a@b\r\n"
    assert scrub(text) == text


def test_each_line_of_a_key_file_is_a_secret_but_not_its_frame():
    remember("-----BEGIN X-----\nfirstLINEofTHEkey1234\nsecondLINEofTHEkey567\n-----END X-----\n")
    assert found_in("+secondLINEofTHEkey567\n")
    assert not found_in("-----BEGIN X-----")


@given(st.integers(0, 600), st.integers(20, 900))
def test_an_excerpt_holds_no_part_of_it_wherever_it_cuts(padding, limit):
    short = excerpt(f"{'x' * padding}{KEY}{'y' * padding}\n" * 20, limit)
    assert KEY[:6] not in short and KEY[-6:] not in short


@given(st.lists(st.sampled_from([KEY, KEY[:9], KEY[9:], "a", " ", "\n", "\u200b"])).map("".join))
def test_no_secret_is_left(text):
    assert not found_in(scrub(text).replace("\u200b", ""))
