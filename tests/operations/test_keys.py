import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.operations.stock import published
from towline.core.stances import Idle
from towline.errors import BadSetup
from towline.operations.keys import Unknown, parse_key, resolve


@pytest.mark.parametrize(
    "text",
    [
        "acme/widgets#12",
        "\ufeff ACME/Widgets #12\r\n",
        "https://github.com/Acme/Widgets/issues/12",
        "https://github.com/acme/widgets/issues/12/",
        "https://github.com/acme/widgets/issues/12#issuecomment-99",
        "<https://github.com/acme/widgets/pull/12/files?w=1>",
        "github.com/acme/widgets/issues/12",
        "http://127.0.0.1:3000/under/a/path/acme/widgets/pulls/12",
        "https://api.github.com/repos/acme/widgets/issues/12",
    ],
)
def test_a_key_can_be_written_in_many_ways(text):
    assert parse_key(text) == ("acme/widgets", 12)


@pytest.mark.parametrize(
    "text",
    ["", "twelve", "acme/widgets", "-1", "1" * 10, "١٢", "a\0/b#1", "https://github.com/a/b", "a/" * 100_000],
    ids=lambda text: ascii(text[:20]),
)
def test_anything_else_is_bad_usage(text):
    with pytest.raises(BadSetup, match="names no ticket"):
        parse_key(text)


@given(st.text(st.sampled_from("ab/#:12 \n") | st.characters(), max_size=30))
def test_any_text_is_a_key_or_is_refused(text):
    try:
        repo, number = parse_key(text)
    except BadSetup:
        return
    assert parse_key(f"{repo or ''}#{number}") == (repo, number)


def test_a_number_is_enough_where_one_repository_fits(stock):
    stock.ticket(12, publication=published(13))
    stock.ticket(7)
    stock.ticket(7, repo="acme/gears")
    stock.ticket(9, Idle())
    assert {stock.read(resolve, given) for given in ("12", "#12", "13", "acme/widgets#13")} == {"acme/widgets#12"}
    with pytest.raises(BadSetup, match="acme/gears#7 or acme/widgets#7"):
        stock.read(resolve, "7")
    for unknown in ("9", "acme/gears#12"):
        with pytest.raises(Unknown):
            stock.read(resolve, unknown)
