"""The pure parts of the gateway: what it admits, counts, concludes and blanks out."""

import json
from dataclasses import astuple

import pytest
from hypothesis import given
from hypothesis import strategies as st

from towline.sandbox import Price
from towline.sandbox.calls import admit
from towline.sandbox.meter import events_in, measure
from towline.sandbox.redaction import Redactor
from towline.sandbox.upstream import failure_of
from towline.sandbox.wire import Denied

PRICE = Price(input=2, output=10, cache_read=0.2, cache_write=2.5)
CHAT = {"prompt_tokens": 1000, "completion_tokens": 50, "prompt_tokens_details": {"cached_tokens": 600}}
RESPONSES = {"input_tokens": 1000, "output_tokens": 50, "input_tokens_details": {"cached_tokens": 600}}
ANTHROPIC = {"input_tokens": 400, "output_tokens": 50, "cache_read_input_tokens": 600}
GEMINI = {
    "promptTokenCount": 1000,
    "cachedContentTokenCount": 600,
    "candidatesTokenCount": 20,
    "thoughtsTokenCount": 30,
}
OPENING = {"type": "message_start", "message": {"usage": ANTHROPIC | {"output_tokens": 1}}}


def a_call(target="/chat/completions", method="POST", headers=None, **fields):
    return admit(method, target, headers or {}, json.dumps({"model": "m", **fields}).encode(), ["m"])


def sse(*events):
    return "".join(f"event: x\r\ndata: {json.dumps(event)}\r\n\r\n" for event in events) + "data: [DONE]\n\n"


def measured(target, reply, price=PRICE, whole=True, **fields):
    return measure(a_call(target, **fields), events_in(reply.encode()), price, whole=whole)


@pytest.mark.parametrize(
    ("target", "reply"),
    [
        ("/chat/completions", json.dumps({"usage": CHAT}, indent=2)),
        ("/chat/completions", sse({"usage": None}, {"choices": [], "usage": CHAT})),
        ("/chat/completions", sse({"usage": CHAT | {"completion_tokens": 5, "total_tokens": 1050}})),
        ("/v1/responses", json.dumps({"usage": RESPONSES, "error": None})),
        ("/responses", sse({"response": {"usage": None}}, {"response": {"usage": RESPONSES}})),
        ("/messages", json.dumps({"usage": ANTHROPIC})),
        ("/messages?beta=true", sse(OPENING, {"usage": {"output_tokens": 50, "input_tokens": None}})),
        ("/v1beta/models/m:generateContent", json.dumps({"usageMetadata": GEMINI})),
        ("/models/m:streamGenerateContent", json.dumps([{"candidates": []}, {"usageMetadata": GEMINI}])),
        ("/models/m:streamGenerateContent", sse({"usageMetadata": {"promptTokenCount": 9}}, {"usageMetadata": GEMINI})),
    ],
)
def test_every_dialect_counts_alike(target, reply):
    assert astuple(measured(target, reply)) == ("m", 400, 50, 600, 0, pytest.approx(0.00142), False)


def test_cache_writes_are_priced_by_how_long_they_last():
    counts = {"cache_creation_input_tokens": 1000, "cache_creation": {"ephemeral_1h_input_tokens": 400}}
    assert measured("/messages", json.dumps({"usage": counts})).cost_usd == pytest.approx((600 * 2.5 + 400 * 4) / 1e6)


def test_a_model_without_a_price_is_dear_and_a_free_one_is_free():
    reply = json.dumps({"usage": CHAT})
    unknown, free = (measured("/chat/completions", reply, price) for price in (None, Price(0, 0)))
    assert (unknown.cost_usd, unknown.estimated, free.cost_usd) == (pytest.approx(0.0071), True, 0)


def test_a_reply_without_counts_is_estimated_from_its_size():
    usage = measured("/chat/completions", sse({"choices": [{"delta": {"content": "x" * 300}}]}), prompt="y" * 3000)
    assert (usage.input_tokens, usage.output_tokens, usage.estimated) == (1008, 100, True)


def test_a_stream_cut_short_keeps_its_input_and_estimates_its_output():
    usage = measured("/messages", sse(OPENING, {"delta": {"thinking": "x" * 900}}) + 'data: {"us', whole=False)
    assert (usage.input_tokens, usage.cache_read_tokens, usage.output_tokens, usage.estimated) == (400, 600, 300, True)


def test_an_error_before_any_work_costs_nothing():
    assert measured("/messages", sse({"type": "error", "error": {"type": "overloaded_error"}})) is None


KEYS = st.sampled_from(["usage", "usageMetadata", "message", "response", "error", "text", *CHAT, *ANTHROPIC, *GEMINI])
JSON = st.recursive(
    st.none() | st.integers() | st.floats() | st.text(max_size=3), lambda j: st.dictionaries(KEYS, j), max_leaves=8
)


@given(st.sampled_from(["/responses", "/messages", "/models/m:generateContent"]), st.lists(JSON, max_size=3))
def test_no_reply_breaks_the_meter_or_earns_money(target, events):
    usage = measured(target, sse(*events))
    assert usage is None or min(astuple(usage)[1:]) >= 0


def test_hidden_messages_in_what_a_tool_read_do_not_reach_the_model():
    wales = "\U0001f3f4\U000e0067\U000e0062\U000e0077\U000e006c\U000e0073\U000e007f"
    kept = f"\ufeffcaf\xe9 \u2764\ufe0f\u200d\U0001f525 {wales} \\udb40 \ud800"
    call = a_call(
        "/chat/completions", text=f"{kept}\U000e0068\U000e0069 \u200b\u200c\u200b.", **{"Mo\U000e0041del": "big"}
    )
    assert json.loads(call.body) == {"model": "m", "text": f"{kept} ."}


def test_a_call_cannot_switch_counting_off_or_choose_another_model():
    fields = {"stream": True, "stream_options": {"include_usage": False}, "Model": "big", "models": ["big"], "n": 2}
    headers = {"x-goog-fieldmask": "candidates", "authorization": "run", "anthropic-beta": "x"}
    call = a_call("/chat/completions?key=run&fields=choices&beta=true", headers=headers, **fields)
    assert json.loads(call.body) == {"model": "m", "stream": True, "stream_options": {"include_usage": True}, "n": 2}
    assert (call.target, call.headers) == ("/chat/completions?beta=true", {"anthropic-beta": "x"})


@pytest.mark.parametrize(
    ("change", "status"),
    [
        ({"model": "big"}, 403),
        ({"model": ["m"]}, 403),
        ({"target": "/models/big:generateContent"}, 403),
        ({"target": "/files"}, 404),
        ({"target": "/messages/batches"}, 404),
        ({"target": "/responses/../files"}, 404),
        ({"method": "DELETE"}, 404),
        ({"target": "/responses", "background": True}, 400),
        ({"stream": "yes"}, 400),
    ],
)
def test_anything_but_a_countable_call_to_a_listed_model_is_refused(change, status):
    with pytest.raises(Denied) as denied:
        a_call(**change)
    assert denied.value.status == status


@pytest.mark.parametrize(
    ("status", "headers", "error", "kind", "wait"),
    [
        (401, {}, {}, "auth", None),
        (400, {}, {"message": "API key not valid."}, "auth", None),
        (429, {}, {"code": "insufficient_quota"}, "quota", None),
        (400, {}, {"message": "Your credit balance is too low"}, "quota", None),
        (400, {}, {"message": "Unknown parameter: insufficient_quota"}, "rejected", None),
        (429, {}, {"type": "usage_limit_reached", "resets_in_seconds": 600}, "quota", 600),
        (429, {"retry-after": "7"}, {}, "rate_limit", 7),
        (429, {"retry-after-ms": "1500"}, {}, "rate_limit", 1.5),
        (429, {}, {"details": [{"retryDelay": "34s"}]}, "rate_limit", 34),
        (529, {"retry-after": "Wed, 21 Oct 2015 07:28:00 GMT"}, {}, "outage", 0),
        (404, {"retry-after": "soon"}, {}, "rejected", None),
    ],
)
def test_failures_are_told_apart(status, headers, error, kind, wait):
    failure = failure_of(status, headers, json.dumps({"error": {"message": "no", **error}}).encode())
    assert astuple(failure) == (kind, error.get("message", "no"), status, wait)


@given(st.lists(st.sampled_from(["sk-sk-real", "sk-", "sk-sk-rea", "l", "\n"])), st.integers(1, 12))
def test_the_key_is_blanked_out_wherever_the_chunks_break(parts, size):
    reply, redactor = "".join(parts).encode(), Redactor({"authorization": "Bearer sk-sk-real"})
    passed = b"".join(redactor.feed(reply[start : start + size]) for start in range(0, len(reply), size))
    assert passed + redactor.rest() == reply.replace(b"sk-sk-real", b"[redacted]")
