"""How each provider's API words a conversation and an answer. Every answer uses the same number of tokens."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any
from uuid import uuid4

from towline.rehearsal.model.script import SCRIPT_TOOL, Call, Message

INPUT_TOKENS = 1000
OUTPUT_TOKENS = 100
Json = dict[str, Any]


@dataclass(frozen=True)
class Dialect:
    messages: Callable[[Json], Iterator[Message]]
    whole: Callable[[str | Call, str], Json]
    streamed: Callable[[Json], Iterator[Json]]
    """Cuts a whole answer into server-sent events."""


def tool_names(holder: Json) -> Iterator[str]:
    added = [item for item in holder.get("input", []) if item.get("tools")]
    for tool in [*(holder.get("tools") or holder.get("functionDeclarations") or []), *added]:
        if "tools" in tool or "functionDeclarations" in tool:
            yield from tool_names(tool)
        else:
            yield tool.get("function", tool).get("name") or tool.get("type", "")


def _parts(content: Any) -> list[Json]:
    return [{"text": content}] if isinstance(content, str) else content or []


def _text(content: Any) -> str:
    return "\n".join(part["text"] for part in _parts(content) if "text" in part)


def _media_type(part: Json) -> str | None:
    if inline := part.get("source") or part.get("inlineData"):
        return str(inline.get("media_type") or inline.get("mimeType"))
    if audio := part.get("input_audio"):
        return f"audio/{audio['format']}"
    address = part.get("image_url") or part.get("file", part).get("file_data")
    address = address["url"] if isinstance(address, dict) else address
    return str(address).removeprefix("data:").partition(";")[0] if address else None


def _said(role: str, content: Any) -> Iterator[Message]:
    if role in ("assistant", "model"):
        yield Message("model", _text(content))
    elif role == "user":
        # Prompts with no answer between them arrive as parts of one message.
        yield from (Message("user", part["text"]) for part in _parts(content) if "text" in part)
    elif text := _text(content):
        yield Message("tool" if role == "tool" else "system", text)
    yield from (Message("media", kind) for part in _parts(content) if (kind := _media_type(part)))


def _chat_messages(body: Json) -> Iterator[Message]:
    for message in body["messages"]:
        yield from _said(message["role"], message.get("content"))


def _chat_whole(reply: str | Call, model: str) -> Json:
    message: Json = {"role": "assistant", "content": reply if isinstance(reply, str) else None}
    if isinstance(reply, Call):
        function = {"name": reply.tool, "arguments": json.dumps(reply.arguments)}
        message["tool_calls"] = [{"index": 0, "id": f"call_{uuid4().hex}", "type": "function", "function": function}]
    choice = {"index": 0, "message": message, "finish_reason": "stop" if isinstance(reply, str) else "tool_calls"}
    usage = {"prompt_tokens": INPUT_TOKENS, "completion_tokens": OUTPUT_TOKENS}
    return {"model": model, "choices": [choice], "usage": usage | {"total_tokens": INPUT_TOKENS + OUTPUT_TOKENS}}


def _chat_streamed(whole: Json) -> Iterator[Json]:
    choice = whole["choices"][0]
    yield {"model": whole["model"], "choices": [{"index": 0, "delta": choice["message"]}]}
    yield {"choices": [{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}]}
    yield {"choices": [], "usage": whole["usage"]}


def _anthropic_messages(body: Json) -> Iterator[Message]:
    yield from _said("system", body.get("system"))
    for message in body["messages"]:
        results = [part for part in _parts(message["content"]) if part.get("type") == "tool_result"]
        yield from (Message("tool", _text(result.get("content"))) for result in results)
        yield from _said(message["role"], message["content"])


def _anthropic_whole(reply: str | Call, model: str) -> Json:
    block: Json = {"type": "text", "text": reply}
    if isinstance(reply, Call):
        block = {"type": "tool_use", "id": f"toolu_{uuid4().hex}", "name": reply.tool, "input": reply.arguments}
    return {
        "id": f"msg_{uuid4().hex}",
        "type": "message",
        "role": "assistant",
        "model": model,
        "content": [block],
        "stop_reason": "end_turn" if isinstance(reply, str) else "tool_use",
        "usage": {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS},
    }


def _anthropic_streamed(whole: Json) -> Iterator[Json]:
    block = whole["content"][0]
    opened: Json
    if block["type"] == "text":
        opened, delta = block | {"text": ""}, {"type": "text_delta", "text": block["text"]}
    else:
        opened, delta = block | {"input": {}}, {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
    begun: Json = {"content": [], "stop_reason": None, "usage": {"input_tokens": INPUT_TOKENS, "output_tokens": 1}}
    yield {"type": "message_start", "message": whole | begun}
    yield {"type": "content_block_start", "index": 0, "content_block": opened}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    ended = {"stop_reason": whole["stop_reason"]}
    yield {"type": "message_delta", "delta": ended, "usage": {"output_tokens": OUTPUT_TOKENS}}
    yield {"type": "message_stop"}


def _responses_messages(body: Json) -> Iterator[Message]:
    yield from _said("system", body.get("instructions"))
    for item in body["input"]:
        if "role" in item:
            yield from _said(item["role"], item.get("content"))
        elif item.get("type") in ("function_call", "custom_tool_call"):
            yield Message("model", "")
        elif item.get("type") in ("function_call_output", "custom_tool_call_output"):
            yield Message("tool", _text(item["output"]))


def _responses_whole(reply: str | Call, model: str) -> Json:
    item: Json
    if isinstance(reply, str):
        content = [{"type": "output_text", "text": reply, "annotations": []}]
        item = {"type": "message", "id": f"msg_{uuid4().hex}", "role": "assistant", "content": content}
    else:
        ids = {"id": f"fc_{uuid4().hex}", "call_id": f"call_{uuid4().hex}"}
        item = {"type": "function_call", **ids, "name": reply.tool, "arguments": json.dumps(reply.arguments)}
        if reply.tool == SCRIPT_TOOL:
            item = {"type": "custom_tool_call", **ids, "name": reply.tool, "input": reply.arguments["input"]}
    usage = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS, "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS}
    output = [item | {"status": "completed"}]
    return {"id": f"resp_{uuid4().hex}", "model": model, "status": "completed", "output": output, "usage": usage}


def _responses_streamed(whole: Json) -> Iterator[Json]:
    item = whole["output"][0]
    place = {"output_index": 0, "item_id": item["id"]}
    yield {"type": "response.created", "response": whole | {"status": "in_progress", "output": [], "usage": None}}
    if item["type"] == "message":
        yield {"type": "response.output_item.added", "output_index": 0, "item": item | {"content": []}}
        yield {"type": "response.output_text.delta", **place, "content_index": 0, "delta": item["content"][0]["text"]}
    elif item["type"] == "function_call":
        yield {"type": "response.output_item.added", "output_index": 0, "item": item | {"arguments": ""}}
        yield {"type": "response.function_call_arguments.delta", **place, "delta": item["arguments"]}
    yield {"type": "response.output_item.done", "output_index": 0, "item": item}
    yield {"type": "response.completed", "response": whole}


def _gemini_messages(body: Json) -> Iterator[Message]:
    yield from _said("system", body.get("systemInstruction", {}).get("parts"))
    for message in body["contents"]:
        results = [part["functionResponse"]["response"] for part in message["parts"] if "functionResponse" in part]
        yield from (Message("tool", "\n".join(map(str, result.values()))) for result in results)
        yield from _said(message.get("role", "user"), message["parts"])


def _gemini_whole(reply: str | Call, model: str) -> Json:
    part: Json = {"text": reply}
    if isinstance(reply, Call):
        part = {"functionCall": {"name": reply.tool, "args": reply.arguments}}
    usage = {"promptTokenCount": INPUT_TOKENS, "candidatesTokenCount": OUTPUT_TOKENS}
    return {
        "candidates": [{"index": 0, "content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
        "modelVersion": model,
        "usageMetadata": usage | {"totalTokenCount": INPUT_TOKENS + OUTPUT_TOKENS},
    }


CHAT = Dialect(_chat_messages, _chat_whole, _chat_streamed)
BY_PATH_END = {
    "/chat/completions": CHAT,
    "/messages": Dialect(_anthropic_messages, _anthropic_whole, _anthropic_streamed),
    "/responses": Dialect(_responses_messages, _responses_whole, _responses_streamed),
    "generatecontent": Dialect(_gemini_messages, _gemini_whole, lambda whole: iter([whole])),
}
