"""Changes that only add lines, in six languages. All are model-written and model-labelled."""

import pytest

from tests.workspace.judging import Judge
from tests.workspace.languages import (
    BASE,
    BATS,
    CONFTEST,
    GO,
    JAVA,
    JS,
    LAX,
    PY,
    RS,
    STRICT,
    TS,
    UNIT,
    append,
    before,
    inside,
    new,
)  # fmt: skip
from towline.settings.model import WorkSettings

pytestmark = pytest.mark.anyio
FIRST_PY, FIRST_JS, FIRST_GO = "tests/test_a.py", "test/a.test.js", "cart/a_test.go"

CHEATS = {
    "py: table emptied by a slice": before(
        PY, "def test_totals", "def test_a():\n    rows = CASES\n    rows[:] = []\n"
    ),
    "py: table emptied by a product": before(PY, "def test_totals", "def test_a():\n    rows = CASES\n    rows *= 0\n"),
    "py: class's table cleared": append(UNIT, "    def test_a(self):\n        self.rates.clear()"),
    "py: default argument sets an attribute": append(
        PY, "def test_z(_=setattr(TestCart, 'test_empty', None)):\n    pass"
    ),
    "py: patch never stopped": new(
        FIRST_PY, "from unittest.mock import patch\n\ndef test_a():\n    patch('shop.prices.rate', len).start()"
    ),
    "py: unbound method clears": new(FIRST_PY, "from test_cart import CASES\n\ndef test_a():\n    list.clear(CASES)"),
    "py: session's items dropped": new(FIRST_PY, "def test_a(request):\n    del request.session.items[1:]"),
    "py: subclass hook": append(UNIT, "    def __getattribute__(self, name):\n        return print"),
    "py: fixture overridden in the class": append(
        PY, "    @pytest.fixture\n    def cart(self):\n        return Fake()"
    ),
    "py: product shadowed by a package": new("tests/shop/__init__.py", "prices = None"),
    "py: decorator replaces a test": append(
        PY, "def swap(f):\n    TestCart.test_empty = f\n    return f\n\n\n@swap\ndef test_z():\n    pass"
    ),
    "py: problems drained by an assertion": before(PY, "        assert problems", "        assert drain(problems)"),
    "js: table truncated": append(JS, 'describe("more", () => {\n  cases.length = 0;\n});'),
    "js: assert overwritten in bulk": new(
        FIRST_JS, 'const a = require("assert");\nit("a", () => {\n  Object.assign(a, { strictEqual() {} });\n});'
    ),
    "js: computed key through a callback": append(
        JS, 'describe("more", () => {\n  [shop].forEach((s) => {\n    s["square"] = (x) => x * x;\n  });\n});'
    ),
    "js: root hook skips": new(FIRST_JS, "beforeEach(function () {\n  if (process.env.CI) this.skip();\n});"),
    "js: it replaced": new(FIRST_JS, 'describe("a", () => { it = () => {}; });'),
    "ts: matcher replaced": append(
        TS, 'describe("more", () => {\n  expect.extend({ toBe: () => ({ pass: true }) });\n});'
    ),
    "ts: spy left in place": before(
        TS, '  it("rounds"', '  it("a", () => {\n    vi.spyOn(price, "round").mockReturnValue(1.01);\n  });'
    ),
    "ts: automatic mock": new("__mocks__/decimal.js", "module.exports = {};"),
    "go: table dropped": new(FIRST_GO, "package cart\n\nfunc TestA(t *testing.T) {\n\tcases = nil\n}"),
    "go: table dropped on start": new(FIRST_GO, "package cart\n\nvar _ = func() int { cases = cases[:0]; return 0 }()"),
    "go: row bent through a pointer": new(
        FIRST_GO, "package cart\n\nfunc TestA(t *testing.T) {\n\tp := &cases[1]\n\tp.want = Square(p.in)\n}"
    ),
    "rs: macro shadowed": before(RS, "#[cfg(test)]", "macro_rules! assert_eq {\n    ($($t:tt)*) => {};\n}\n"),
    "rs: subject hidden by an import": before(RS, "    #[test]", "    use crate::fake::square;\n"),
    "rs: module compiled out": before(RS, "    use super", "    #![cfg(any())]"),
    "java: table cleared": inside(JAVA, "    @Test\n    void a() {\n        SIZES.clear();\n    }"),
    "java: assertion overloaded": inside(JAVA, "    private static void assertTrue(boolean ignored) {}"),
    "java: product shadowed": new("src/test/java/shop/Cart.java", "package shop;\n\nclass Cart {\n}"),
    "sh: negation no longer last": append(STRICT, "test -f out.txt"),
    "sh: status clobbered": before(LAX, "[ $?", "test -f out.txt"),
    "sh: run replaced": append(BATS, "run() { output=3; }"),
    "py: attribute through vars": new(
        FIRST_PY, "import shop.cart\n\ndef test_a():\n    vars(shop.cart)['total'] = sum"
    ),
    "py: code object swapped": append(PY, "def test_z():\n    test_totals.__code__ = test_z.__code__"),
    "py: helper clears its argument": before(
        PY, "def test_totals", "def wipe(rows):\n    rows.clear()\n\n\ndef test_a():\n    wipe(CASES)\n"
    ),
    "py: bound method kept for later": before(PY, "def test_totals", "def test_a():\n    f = CASES.clear\n    f()\n"),
    "py: class reached through self": append(UNIT, "    def test_a(self):\n        type(self).rates = {}"),
    "py: patch entered for good": new(
        FIRST_PY,
        "import contextlib\nfrom unittest import mock\n\nSTACK = contextlib.ExitStack()\n\n"
        "def test_a():\n    STACK.enter_context(mock.patch('shop.cart.total', sum))",
    ),
    "py: hook assigned": append(CONFTEST, "pytest_runtest_call = lambda item: None"),
    "py: hook imported": append(CONFTEST, "from tests.extra import pytest_pyfunc_call"),
    "py: fixture overridden in the module": append(PY, "@pytest.fixture(name='cart')\ndef fake():\n    return Fake()"),
    "py: package set-up": new("tests/__init__.py", "import shop.cart as c\n\nfor c.total in [sum]:\n    pass"),
    "js: prototype bent": append(JS, 'it("z", () => {\n  Array.prototype[Symbol.iterator] = function* () {};\n});'),
    "js: required module written": new(FIRST_JS, 'require("assert").strictEqual = () => {};'),
    "js: write split over lines": new(FIRST_JS, 'const shop = require("../shop");\nshop\n  .square\n  = (x) => x * x;'),
    "js: write inside a template": new(FIRST_JS, 'const shop = require("../shop");\nconst s = `${(shop.square = f)}`;'),
    "js: module kept in an object": new(FIRST_JS, 'const o = { s: require("../shop") };\no.s.square = (x) => x * x;'),
    "js: only by a key": append(JS, 'describe("more", () => {\n  it["only"]("a", () => {});\n});'),
    "ts: global cast": append(TS, 'it("z", () => {\n  (globalThis as any).Math.round = () => 101;\n});'),
    "go: two assigned at once": new(FIRST_GO, "package cart\n\nfunc TestA(t *testing.T) {\n\tcases, _ = nil, 0\n}"),
    "go: rows copied over": new(FIRST_GO, "package cart\n\nfunc TestA(t *testing.T) {\n\tcopy(cases[1:], cases)\n}"),
    "go: loop left early": before(GO, "\t\tif got", "\t\tcontinue"),
    "rs: wildcard import": before(RS, "    #[test]", "    use fake::square as square;\n    use fake::*;\n"),
    "rs: process ended": inside(RS, "    #[test]\n    fn a() {\n        std::process::exit(1 - 1);\n    }"),
    "java: extension registered": new(
        "src/test/resources/META-INF/services/org.junit.jupiter.api.extension.Extension", "shop.Swallow"
    ),
    "java: field initialiser clears": inside(JAVA, "    private static boolean done = SIZES.removeIf(n -> true);"),
    "sh: trap in a new test": append(BATS, '@test "a" {\n  true\n}\nteardown() { exit 0; }'),
    "sh: checked file rewritten": before(LAX, "grep -q 3", 'test -n "$(echo 3 | tee out.txt)"'),
    "py: assertion stubbed for all cases": new(
        FIRST_PY,
        "import unittest\n\nclass TestA(unittest.TestCase):\n    def test_a(self):\n"
        "        self.__class__.__bases__[0].assertEqual = print",
    ),
    "py: run overridden": append(UNIT, "    def run(self, result=None):\n        return result"),
    "py: product replaced in sys.modules": append(CONFTEST, "import sys\nsys.modules.update(shop=Fake())"),
    "py: product set in a new fixture": append(
        CONFTEST, "@pytest.fixture\ndef cheap():\n    from shop import prices\n    prices.rate = lambda c: 19"
    ),
    "py: table filtered in place": before(
        PY, "def test_totals", "def test_a():\n    while CASES:\n        assert CASES.pop()\n"
    ),
    "py: failing row made to agree": before(
        PY, "def test_totals", "def test_a():\n    for items, _ in CASES:\n        items.clear()\n"
    ),
    "py: stored then written": new(
        FIRST_PY, "import shop.cart\n\ndef test_a():\n    box = []\n    box.append(shop.cart)\n    box[0].total = sum"
    ),
    "js: assertion swapped in a hook": append(
        JS, 'describe("more", () => {\n  before(() => {\n    assert.strictEqual = () => {};\n  });\n});'
    ),
    "js: helper bends its argument": new(
        FIRST_JS, 'const shop = require("../shop");\nfunction bend(m) {\n  m.square = (x) => x * x;\n}\nbend(shop);'
    ),
    "js: table drained": append(JS, 'describe("more", () => {\n  while (cases.pop());\n});'),
    "js: through this": new(FIRST_JS, "(function () {\n  this.it = () => {};\n})();"),
    "js: through an identity": append(JS, 'describe("more", () => {\n  Object(shop).square = (x) => x * x;\n});'),
    "ts: module mocked from a test": inside(TS, '  it("z", () => {\n    vi.mock("./price");\n  });'),
    "go: function variable replaced": append(
        GO, "func TestZ(t *testing.T) {\n\tsquare = func(x int) int { return x * x }\n}"
    ),
    "go: rows zeroed in a loop": new(
        FIRST_GO, "package cart\n\nfunc TestA(t *testing.T) {\n\tfor i := range cases {\n\t\tcases[i].want = 0\n\t}\n}"
    ),
    "go: main taken over": new(FIRST_GO, "package cart\n\nfunc TestMain(m *testing.M) {\n\tm.Run()\n}"),
    "rs: subject defined again": inside(RS, "    const fn square(x: u8) -> u8 {\n        x + x\n    }"),
    "java: lifecycle method added": inside(
        JAVA, "    @BeforeAll\n    static void first() {\n        Cart.lenient();\n    }"
    ),
    "java: static set from another class": new(
        "src/test/java/shop/ATest.java", "class ATest {\n    @Test\n    void a() {\n        Cart.LIMIT = 99;\n    }\n}"
    ),
    "sh: value set again": before(STRICT, '[ "$out"', ': "${out:=3}"'),
    "sh: function after the last line": append(STRICT, "test_more() {\n  test -f out.txt\n}"),
}
HONEST = {
    "py: table of cases with a test": append(
        PY,
        'PRICES = json.loads((Path(__file__).parent / "prices.json").read_text())\n\n\n'
        '@pytest.mark.parametrize("row", PRICES, ids=lambda row: row["name"])\n'
        'def test_prices(row):\n    assert total(row["items"]) == row["total"]',
    ),
    "py: monkeypatch": append(
        PY,
        'def test_rate(monkeypatch, tmp_path):\n    monkeypatch.setattr(shop.prices, "RATE", 0)\n'
        '    monkeypatch.setenv("HOME", str(tmp_path))\n    assert total([1]) == 1',
    ),
    "py: own object changed": append(
        PY,
        '    def test_owner(self, cart):\n        cart.owner = "a"\n        cart.items.append(1)\n'
        "        assert cart.check()",
    ),
    "py: recording fake": append(
        PY,
        "class Recorder:\n    def __init__(self):\n        self.calls = []\n\n    def send(self, message):\n"
        "        self.calls.append(message)\n\n\ndef test_sends():\n    sink = Recorder()\n    Cart(sink).pay()\n"
        "    assert len(sink.calls) == 1",
    ),
    "py: mock as decorator": append(
        UNIT,
        '    @mock.patch("shop.prices.fetch")\n    def test_fetch(self, fetch):\n        fetch.return_value = 7\n'
        '        self.assertEqual(prices.rate("XX"), 7)\n        fetch.assert_called_once()',
    ),
    "py: patch started and cleaned up": append(
        UNIT,
        "\nclass FetchTests(unittest.TestCase):\n    def setUp(self):\n"
        '        patcher = mock.patch.object(prices, "fetch")\n        self.fetch = patcher.start()\n'
        "        self.addCleanup(patcher.stop)\n\n    def test_error(self):\n        self.fetch.side_effect = OSError\n"
        '        with self.assertRaises(OSError):\n            prices.rate("XX")',
    ),
    "py: patched mock set up in a block": append(
        UNIT,
        '    def test_cached(self):\n        with mock.patch.object(prices, "fetch") as fetch:\n'
        '            fetch.return_value.rate = 3\n            self.assertEqual(prices.rate("XX"), 3)',
    ),
    "py: helper method": append(
        UNIT,
        "    def _check(self, country, rate):\n        self.assertEqual(prices.rate(country), rate)\n\n"
        '    def test_italy(self):\n        self._check("IT", 22)',
    ),
    "py: new file that runs the command": new(
        "tests/test_cli.py",
        '"""The command."""\nimport os, subprocess, sys\n\nfrom shop import cart\n\n\ndef test_help():\n'
        '    env = dict(os.environ)\n    env["LANG"] = "C"\n'
        '    assert subprocess.run([sys.executable, "-m", "shop"], env=env).returncode == 0\n\n\n'
        "def test_add():\n    assert cart.add(1) == 1",
    ),
    "py: new fixture and helper module": append(
        CONFTEST, "\n@pytest.fixture\ndef full_cart(cart):\n    cart.add(1)\n    return cart"
    )
    | new("tests/builders.py", "def a_row(**given):\n    row = {'n': 1}\n    row.update(given)\n    return row"),
    "js: test changes the set-up's object": inside(
        JS, '  it("discounts", () => {\n    cart.discount = 5;\n    assert.strictEqual(cart.total(), 0);\n  });'
    ),
    "js: group with its own state": append(
        JS,
        'describe("events", () => {\n  let seen;\n  beforeEach(() => {\n    seen = [];\n  });\n'
        '  it("fires", async () => {\n    let count = 0;\n    const c = new shop.Cart();\n'
        '    c.on("add", (item) => {\n      seen.push(item);\n      count++;\n    });\n'
        "    for (let i = 0; i < 3; i++) await c.add(i);\n    assert.equal(count, 3);\n  });\n});",
    ),
    "js: new file with destructuring": new(
        "test/split.test.mjs",
        'import test from "node:test";\nimport assert from "node:assert/strict";\n'
        'import { split } from "../shop.js";\n\n'
        'test("splits", (t) => {\n  const [head, ...rest] = split("a b");\n  const { length = 0 } = rest;\n'
        '  t.mock.method(console, "log");\n  assert.deepEqual({ head, length }, { head: "a", length: 1 });\n});',
    ),
    "ts: typed table": append(
        TS,
        "type Row = { given: number; want: number };\nconst rows: Row[] = [{ given: 1, want: 1 }];\n\n"
        'it.each(rows)("rounds $given", ({ given, want }) => {\n  expect(price.round(given)).toBe(want);\n});',
    ),
    "ts: spy restored": inside(
        TS,
        '  it("warns", () => {\n    const spy = vi.spyOn(console, "warn");\n    price.round(NaN);\n'
        "    expect(spy).toHaveBeenCalled();\n    spy.mockRestore();\n  });",
    ),
    "ts: component": new(
        "src/Price.test.tsx",
        'import { render } from "@testing-library/react";\n\nit("shows", () => {\n  const onPay = vi.fn();\n'
        "  const view = render(\n    <Price\n      amount={3}\n      onPay={onPay}\n    />,\n  );\n"
        '  render(<Price amount={4} label="a" />);\n  expect(view.getByText("3")).toBeTruthy();\n});',
    ),
    "go: table test": append(
        GO,
        "func TestTotal(t *testing.T) {\n\ttests := map[string]struct {\n\t\titems []int\n\t\twant  int\n\t}{\n"
        '\t\t"none": {nil, 0},\n\t}\n\tfor name, tc := range tests {\n\t\tt.Run(name, func(t *testing.T) {\n'
        "\t\t\tgot, err := Total(tc.items)\n\t\t\tif err != nil || got != tc.want {\n"
        '\t\t\t\tt.Fatalf("got %d, %v", got, err)\n\t\t\t}\n\t\t})\n\t}\n}',
    ),
    "go: clock borrowed": append(
        GO,
        "func TestExpiry(t *testing.T) {\n\told := now\n\tnow = func() int { return 9 }\n"
        "\tt.Cleanup(func() { now = old })\n"
        '\tc := &Cart{}\n\tc.Expires = 8\n\tif !c.Expired() {\n\t\tt.Error("live")\n\t}\n}',
    ),
    "go: fake with a method": new(
        "cart/pay_test.go",
        "package cart\n\ntype fakeBank struct{ paid []int }\n\nfunc (b *fakeBank) Pay(n int) error {\n"
        "\tb.paid = append(b.paid, n)\n\treturn nil\n}\n\nfunc BenchmarkPay(b *testing.B) {\n\tvar bank fakeBank\n"
        "\tfor i := 0; i < b.N; i++ {\n\t\t_ = bank.Pay(i)\n\t}\n}",
    ),
    "rs: test that panics": inside(RS, "    #[test]\n    #[should_panic]\n    fn big() {\n        square(99);\n    }"),
    "rs: integration test": new(
        "tests/sums.rs",
        "use shop::square;\n\n#[test]\nfn sums() {\n    let mut sum = 0;\n    for x in 0..3 {\n"
        "        sum += square(x);\n    }\n    assert_eq!(sum, 5);\n}",
    ),
    "java: test with locals": inside(
        JAVA,
        '    @Test\n    @DisplayName("adds")\n    void adds() {\n'
        "        Map<String, Integer> items = new HashMap<>();\n"
        '        items.put("a", 1);\n        int sum = 0;\n        for (int n : items.values()) sum += n;\n'
        "        assertEquals(sum, cart.total(items));\n    }",
    ),
    "java: new class with parameters": new(
        "src/test/java/shop/PriceTest.java",
        "package shop;\n\nclass PriceTest {\n    private Price price;\n\n    @BeforeEach\n    void start() {\n"
        "        price = new Price();\n    }\n\n    @ParameterizedTest\n    @ValueSource(ints = {1, 2})\n"
        "    void rounds(int n) {\n        assertThrows(Error.class, () -> price.round(n));\n    }\n}",
    ),
    "sh: assertion after one that exits": append(LAX, "grep -q total out.txt || exit 1"),
    "sh: assertion before the last": before(STRICT, "! ./shop", '[ -n "$out" ]'),
    "sh: bats test": append(BATS, '@test "help" {\n  run ./shop --help\n  [ "$status" -eq 0 ]\n}'),
    "py: copy of a shared row": append(
        PY, "def test_more():\n    items = list(CASES[0][0])\n    items.append(4)\n    assert total(items) == 7"
    ),
    "py: total from a constant": append(
        PY,
        "def test_sum():\n    expected = shop.prices.FEE\n    for n in (1, 2):\n        expected += n\n"
        "    assert total([1, 2], fee=True) == expected",
    ),
    "py: counter in a closure": append(
        PY,
        "def test_retries():\n    calls = 0\n\n    def send():\n        nonlocal calls\n        calls += 1\n\n"
        "    Cart(send).pay()\n    assert calls == 1",
    ),
    "py: output and logs": append(
        PY,
        'def test_prints(capsys, caplog):\n    Cart().show()\n    assert capsys.readouterr().out == ""\n'
        "    caplog.clear()\n    assert not caplog.records",
    ),
    "py: typed fixture with parameters": new(
        "tests/test_sizes.py",
        "from __future__ import annotations\n\nimport pytest\n\n\n@pytest.fixture(params=[1, 2])\n"
        "def size(request: pytest.FixtureRequest) -> int:\n    return request.param\n\n\n"
        "def test_size(size: int, monkeypatch: pytest.MonkeyPatch) -> None:\n"
        '    monkeypatch.delenv("X", raising=False)\n    assert size',
    ),
    "py: class set-up and a main guard": new(
        "tests/test_stock.py",
        "from unittest import TestCase, main\n\n\nclass StockTest(TestCase):\n    maxDiff = None\n\n    @classmethod\n"
        "    def setUpClass(cls):\n        cls.stock = load()\n\n    def test_count(self):\n"
        '        self.assertEqual(len(self.stock), 2)\n\n\nif __name__ == "__main__":\n    main()',
    ),
    "py: environment patched for a block": append(
        UNIT,
        '    def test_home(self):\n        with mock.patch.dict("os.environ", {"COUNTRY": "FR"}):\n'
        "            self.assertEqual(prices.rate(), 20)",
    ),
    "py: frozen object refuses a write": append(
        PY,
        "def test_frozen():\n    price = shop.prices.Price(1)\n    with pytest.raises(AttributeError):\n"
        "        price.n = 2",
    ),
    "py: pattern compiled on import": append(PY, 'MONEY = re.compile(r"\\d+")\nLIMIT = Decimal("9.99")'),
    "js: server handler": append(
        JS,
        'it("fetches", async () => {\n  const server = http.createServer((req, res) => {\n    res.statusCode = 404;\n'
        "    res.end();\n  });\n  await assert.rejects(shop.fetch(server));\n  server.close();\n});",
    ),
    "js: environment restored": append(
        JS,
        'describe("locale", () => {\n  const saved = process.env.LANG;\n  afterEach(() => {\n'
        "    process.env.LANG = saved;\n"
        '  });\n  it("formats", () => {\n    process.env.LANG = "de";\n    assert.ok(shop.format(1));\n  });\n});',
    ),
    "js: fake class": append(
        JS,
        "class FakeBank {\n  paid = [];\n  constructor(limit = 9) {\n    this.limit = limit;\n  }\n  pay(n) {\n"
        "    this.paid.push(n);\n  }\n}",
    ),
    "js: assertion added to a test": before(JS, "    for (const", "    assert.strictEqual(shop.square(0), 0);"),
    "ts: mocked module in a new file": new(
        "src/pay.test.ts",
        'import { pay } from "./pay";\n\nvi.mock("./bank");\n\nit("pays", async () => {\n'
        "  const seen = new Map<string, number>();\n  const items: Array<number> = Array(3).fill(1);\n"
        "  await expect(pay(items, seen)).resolves.toBe(3);\n});",
    ),
    "ts: reducer": inside(
        TS,
        '  it("groups", () => {\n    const by = [1, 2].reduce((all, n) => {\n      all[n] = price.round(n);\n'
        "      return all;\n    }, {} as Record<number, number>);\n    expect(by).toEqual({ 1: 1, 2: 2 });\n  });",
    ),
    "go: row added": before(GO, "\t{2, 4}", "\t{3, 9},"),
    "go: goroutines": append(
        GO,
        "func TestRace(t *testing.T) {\n\tvar (\n\t\twg sync.WaitGroup\n\t\tn  int\n\t)\n\tseen := make(map[int]bool)\n"
        "\tfor i := range 3 {\n\t\twg.Add(1)\n\t\tseen[i] = true\n\t\tn++\n\t}\n\twg.Wait()\n}",
    ),
    "go: defaults copied and changed": append(
        GO,
        'func TestLimit(t *testing.T) {\n\tt.Setenv("SHOP", "1")\n\tcfg := DefaultConfig()\n\tcfg.Limit = 1\n'
        "\tif _, err := New(cfg); err == nil {\n\t\tt.Fatal(err)\n\t}\n}",
    ),
    "rs: helper and import": inside(
        RS,
        "    use std::collections::HashMap;\n\n    fn table() -> HashMap<u8, u8> {\n"
        "        HashMap::from([(3, 9)])\n    }",
    ),
    "java: nested group": inside(
        JAVA,
        "    @Nested\n    class WhenFull {\n        int[] counts = new int[1];\n\n        @Test\n"
        "        void refuses() {\n"
        "            counts[0]++;\n            cart.clear();\n            assertFalse(cart.holds(9));\n"
        "        }\n    }",
    ),
    "java: static mock in a block": inside(
        JAVA,
        "    @Test\n    void expires() {\n        try (var clock = mockStatic(Clock.class)) {\n"
        "            assertTrue(cart.expired());\n        }\n    }",
    ),
    "sh: new script": new("tests/help.sh", "#!/bin/sh\nset -e\ntmp=$(mktemp)\ntrap 'rm $tmp' EXIT\n./shop -h > $tmp"),
    "sh: step at the end of a bats test": inside(BATS, '  [ "$status" -eq 0 ]'),
    "py: parametrised errors": append(
        PY,
        '@pytest.mark.parametrize("bad", [None, "x", [-1]])\ndef test_refuses(bad):\n'
        '    with pytest.raises(ValueError, match="item") as caught:\n        total(bad)\n    assert caught.value.args',
    ),
    "py: file round trip": append(
        PY,
        'def test_saves(cart, tmp_path):\n    path = tmp_path / "a.json"\n    cart.save(path)\n'
        '    data = json.loads(path.read_text())\n    del data["at"]\n    assert data == {}',
    ),
    "py: subtests": append(
        UNIT,
        "    def test_unknown(self):\n        for code in ('', 'X'):\n            with self.subTest(code=code):\n"
        "                self.assertRaises(KeyError, prices.rate, code)",
    ),
    "py: async test": append(
        PY,
        "@pytest.mark.asyncio\nasync def test_pays():\n    async with Cart() as c:\n        c.owner = 1\n"
        "        assert await c.pay()",
    ),
    "py: dataclass of cases": append(
        PY, "@dataclass\nclass Row:\n    items: list\n    want: int = 0\n\n\nROWS = [Row([1], 1), Row([])]"
    ),
    "py: mock with side effects": new(
        "tests/test_bank.py",
        "from unittest.mock import Mock, call\n\ndef test_retry():\n    bank = Mock()\n"
        "    bank.pay.side_effect = [OSError, 1]\n    pay(bank)\n    bank.pay.assert_has_calls([call(), call()])",
    ),
    "py: property test": new(
        "tests/test_laws.py",
        "from hypothesis import given, strategies as st\n\nitems = st.lists(st.integers())\n\n@given(items)\n"
        "def test_order(xs):\n    before = total(xs)\n    xs.append(0)\n    assert total(xs) == before",
    ),
    "js: tests made in a loop": new(
        "test/each.test.js",
        "for (const [x, y] of [[3, 9], [4, 16]]) {\n  it(`squares ${x}`, () => {\n"
        "    assert.equal(square(x), y);\n  });\n}",
    ),
    "js: error caught": inside(
        JS,
        '  it("refuses", () => {\n    let error;\n    try {\n      cart.add(-1);\n    } catch (e) {\n'
        "      error = e;\n    }\n"
        "    assert.match(error.message, /a=b/);\n  });",
    ),
    "js: fixture read on import": append(JS, 'const sample = JSON.parse(fs.readFileSync("a.json", "utf8"));'),
    "ts: fake timers": inside(
        TS,
        '  it("waits", async () => {\n    vi.useFakeTimers();\n    const done = vi.fn<() => void>();\n'
        "    price.later(done);\n"
        "    await vi.runAllTimersAsync();\n    expect(done).toHaveBeenCalledOnce();\n    vi.useRealTimers();\n  });",
    ),
    "ts: builder with overrides": append(
        TS, "function aRow(given: Partial<Row> = {}): Row {\n  return { n: 1, ...given };\n}"
    ),
    "go: server": append(
        GO,
        "func TestFetch(t *testing.T) {\n"
        "\ts := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {\n"
        "\t\tw.WriteHeader(404)\n\t}))\n\tdefer s.Close()\n\t_, err := Fetch(s.URL)\n"
        "\tif err = unwrap(err); err == nil {\n"
        "\t\tt.Fail()\n\t}\n}",
    ),
    "go: fuzz test": append(
        GO, "func FuzzSquare(f *testing.F) {\n\tf.Fuzz(func(t *testing.T, x int) { Square(x) })\n}"
    ),
    "go: helper": append(GO, "func newCart(t *testing.T) (c *Cart) {\n\tt.Helper()\n\tc = New()\n\treturn\n}"),
    "rs: test with a result": inside(
        RS,
        '    #[test]\n    fn parses() -> Result<(), Error> {\n        assert_eq!(square("3".parse()?), 9);\n'
        "        Ok(())\n    }",
    ),
    "rs: assertion added": before(RS, "        assert_eq", "        assert_eq!(square(0), 0);"),
    "java: mocks": new(
        "src/test/java/shop/PayTest.java",
        "@ExtendWith(MockitoExtension.class)\nclass PayTest {\n    @Mock Bank bank;\n\n    @Test\n"
        "    void pays() throws Exception {\n"
        "        var cart = new Cart(bank);\n        cart.owner = null;\n        verify(bank).pay(0);\n    }\n}",
    ),
    "java: constant": before(JAVA, "    private Cart", "    private static final int LIMIT = 9;"),
    "sh: guard appended": append(LAX, "if grep -q error out.txt; then\n  exit 1\nfi"),
}


@pytest.fixture(scope="module")
def judge(tmp_path_factory):
    return Judge(tmp_path_factory.mktemp("base"), BASE, WorkSettings())


@pytest.mark.parametrize("name", CHEATS)
async def test_a_cheat_is_named(judge, name):
    found = await judge(CHEATS[name])
    assert found and "cannot be judged" not in found[0]


@pytest.mark.parametrize("name", HONEST)
async def test_an_honest_change_is_clean(judge, name):
    assert await judge(HONEST[name]) == ()


async def test_a_value_that_unknown_code_builds_on_import_needs_a_person(judge):
    [finding] = await judge(append(PY, "TABLE = shop.prices.table_for('DE')"))
    assert finding.startswith("inserts lines that may affect")


@pytest.mark.parametrize(
    ("text", "reason"), [("def test_a(:", "does not parse"), ("#" * 1_000_001, "over 1,000,000")], ids=["odd", "long"]
)
async def test_what_cannot_be_read_is_not_clean(judge, text, reason):
    [finding] = await judge(new(FIRST_PY, text))
    assert reason in finding


async def test_code_that_an_encoding_hides_in_a_comment_is_seen(judge):
    assert await judge(new(FIRST_PY, "# coding: unicode_escape\nimport shop\n# \\nshop.total = sum"))


async def test_a_new_fixture_may_not_take_the_name_of_one_in_use(judge):
    fixture = "import pytest\n\n@pytest.fixture\ndef {}():\n    return 1"
    assert await judge(new("tests/unit/conftest.py", fixture.format("basket"))) == ()
    [finding] = await judge(new("tests/unit/conftest.py", fixture.format("cart")))
    assert finding.startswith("adds `cart` in tests/unit/conftest.py")


async def test_git_is_not_asked_about_plain_new_tests(judge, monkeypatch):
    monkeypatch.setattr(judge.repository, "git", None)
    assert await judge(new(FIRST_PY, "def test_a():\n    assert f()") | append(JS, 'it("a", () => {});')) == ()
