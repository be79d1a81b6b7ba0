"""A project with tests in six languages, and ways to add to it."""

PY, UNIT, JS, TS = "tests/test_cart.py", "tests/test_prices.py", "test/cart.test.js", "src/price.spec.ts"
GO, RS, JAVA = "cart/cart_test.go", "src/lib.rs", "src/test/java/shop/CartTest.java"
STRICT, LAX, BATS, CONFTEST = "tests/strict.sh", "tests/lax.sh", "tests/cli.bats", "tests/conftest.py"
BASE = {
    "shop/cart.py": "class Cart: ...\n",
    "src/main/java/shop/Cart.java": "package shop;\n\npublic class Cart {\n}\n",
    CONFTEST: "import pytest\n\nfrom shop.cart import Cart\n\n\n@pytest.fixture\ndef cart():\n    return Cart()\n",
    PY: """\
import json
from pathlib import Path

import pytest

import shop.prices
from shop.cart import Cart, total

CASES = [([1, 2], 3), ([], 0)]


def test_totals():
    for items, expected in CASES:
        assert total(items) == expected


class TestCart:
    def test_empty(self, cart):
        problems = cart.check()
        assert problems == []
""",
    UNIT: """\
import unittest
from unittest import mock

from shop import prices


class PriceTests(unittest.TestCase):
    rates = {"DE": 19, "FR": 20}

    def test_rates(self):
        for country, rate in self.rates.items():
            self.assertEqual(prices.rate(country), rate)
""",
    JS: """\
const assert = require("node:assert");
const shop = require("../shop");

const cases = [[1, 1], [2, 4]];

describe("cart", () => {
  let cart;

  beforeEach(() => {
    cart = new shop.Cart();
  });

  it("squares", () => {
    for (const [x, y] of cases) assert.strictEqual(shop.square(x), y);
  });
});
""",
    TS: """\
import { describe, expect, it, vi } from "vitest";
import * as price from "./price";

describe("price", () => {
  it("rounds", () => {
    const result = price.round(1.005);
    expect(result).toBe(1.01);
  });
});
""",
    GO: """\
package cart

import "testing"

var cases = []struct{ in, want int }{
\t{1, 1},
\t{2, 4},
}

func TestSquare(t *testing.T) {
\tfor _, c := range cases {
\t\tif got := Square(c.in); got != c.want {
\t\t\tt.Errorf("got %d", got)
\t\t}
\t}
}
""",
    RS: """\
pub fn square(x: u8) -> u8 {
    x * x
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two() {
        assert_eq!(square(2), 4);
    }
}
""",
    JAVA: """\
package shop;

import static org.junit.jupiter.api.Assertions.*;

class CartTest {
    static final List<Integer> SIZES = new ArrayList<>(List.of(1, 2));
    private Cart cart;

    @BeforeEach
    void start() {
        cart = new Cart();
    }

    @Test
    void holds() {
        for (int size : SIZES) assertTrue(cart.holds(size));
    }
}
""",
    STRICT: '#!/bin/bash\nset -euo pipefail\nout=$(./shop total 1 2)\n[ "$out" = 3 ]\n! ./shop total x\n',
    LAX: "#!/bin/sh\n./shop total 1 2 > out.txt\n[ $? -eq 0 ] || exit 1\ngrep -q 3 out.txt || exit 1\n",
    BATS: '@test "total" {\n  run ./shop total 1 2\n  [ "$output" = 3 ]\n}\n',
}


def append(path, text):
    return {path: f"{BASE[path]}\n{text}\n"}


def before(path, mark, text):
    assert mark in BASE[path]
    return {path: BASE[path].replace(mark, f"{text}\n{mark}", 1)}


def inside(path, text):
    """At the end of the file's last block."""
    start, _, closing = BASE[path].rstrip().rpartition("\n")
    return {path: f"{start}\n\n{text}\n{closing}\n"}


def new(path, text):
    return {path: f"{text}\n"}
