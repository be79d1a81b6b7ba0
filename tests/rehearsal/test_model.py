import json

import httpx2
import pytest

from towline.rehearsal.model import Call, Failure, ScriptedModel, Shell, steps

PROMPT = "# Role: dev\nFix it"
CONVERSATIONS = {
    "/v1/chat/completions": {
        "messages": [
            {"role": "user", "content": PROMPT},
            {"role": "assistant", "content": None, "tool_calls": []},
            {"role": "tool", "content": "listed"},
            {"role": "user", "content": "Carry on"},
        ]
    },
    "/v1/messages?beta=true": {
        "messages": [
            {"role": "user", "content": [{"type": "text", "text": PROMPT}]},
            {"role": "assistant", "content": [{"type": "tool_use"}]},
            {"role": "user", "content": [{"type": "tool_result", "content": "listed"}]},
        ]
    },
    "/v1/responses": {
        "input": [
            {"role": "user", "content": [{"type": "input_text", "text": PROMPT}]},
            {"type": "function_call"},
            {"type": "function_call_output", "output": "listed"},
        ]
    },
    "/v1beta/models/m:generateContent": {
        "contents": [
            {"role": "user", "parts": [{"text": PROMPT}]},
            {"role": "model", "parts": [{"functionCall": {}}]},
            {"role": "user", "parts": [{"functionResponse": {"response": {"output": "listed"}}}]},
        ]
    },
}


def ask(model, path="/v1/chat/completions", **body):
    return httpx2.post(model.url + path, json={"model": "m", **CONVERSATIONS.get(path, {}), **body}, trust_env=False)


@pytest.mark.parametrize("path", CONVERSATIONS)
def test_every_dialect_gives_the_script_the_same_conversation(path):
    with ScriptedModel(steps("first", "second")) as model:
        assert "second" in ask(model, path).text
    [seen] = model.requests
    assert (seen.role, seen.prompt, seen.step, seen.results) == ("dev", PROMPT, 1, ("listed",))


def test_a_command_goes_to_the_shell_tool_on_offer():
    with ScriptedModel(steps(Shell("ls"))) as model:
        reply = ask(model, "/v1/responses", tools=[{"type": "function", "name": "exec_command"}])
    [call] = reply.json()["output"]
    assert (call["name"], json.loads(call["arguments"])) == ("exec_command", {"cmd": "ls"})


def test_a_stream_ends_with_usage():
    with ScriptedModel(steps(Call("read", {"path": "a"}))) as model:
        *_, usage, done = ask(model, stream=True).text.strip().split("\n\n")
    assert json.loads(usage.removeprefix("data: "))["usage"]["total_tokens"] == 1100
    assert done == "data: [DONE]"


def test_a_failure_keeps_its_status_and_headers():
    with ScriptedModel(steps(Failure(429, headers={"Retry-After": "7"}))) as model:
        reply = ask(model)
    assert (reply.status_code, reply.headers["retry-after"]) == (429, "7")


def test_a_script_that_raises_is_recorded_and_answers_400():
    with ScriptedModel(lambda conversation: conversation.results[5]) as model:
        assert ask(model).status_code == 400
    assert [type(error) for error in model.errors] == [IndexError]


def test_what_is_no_conversation_is_refused():
    with ScriptedModel(steps("never")) as model:
        assert (ask(model, "/v1/other").status_code, ask(model, messages=3).status_code) == (404, 400)
    assert model.requests == []
