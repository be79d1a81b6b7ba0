"""Settles `init`'s models against those that the operator's OpenCode has."""

import os
from difflib import get_close_matches
from functools import partial
from typing import Any

from towline.agents.opencode.operator import Operator, Setup
from towline.errors import BadSetup
from towline.home import Home
from towline.operations.setup.choices import Dialogue
from towline.operations.setup.document import Document


async def choose_models(document: Document, dialogue: Dialogue, home: Home) -> None:
    if (driver := document.settings().agent.driver) != "opencode":
        dialogue.tell("agent", f'the "{driver}" driver')
        return
    try:
        setup = await Operator(home.tools, os.environ).setup()
    except BadSetup as error:
        dialogue.tell("model", str(error), warning=True)
        return
    if not setup.models:
        dialogue.tell("model", "OpenCode has no login. Run: opencode auth login", warning=True)
        return
    for key in document.added.keys() & {"agent.model", "agent.media_model"}:
        _check_model(setup, document.get(key), for_images=key == "agent.media_model")
    if setup.default:
        # Written down, so that choosing another model in OpenCode does not change what unattended work costs.
        document.offer({"agent.model": setup.default})
    if not document.has("agent.model"):
        dialogue.ask("Model", next(iter(setup.models)), partial(_take_model, document, setup, "model"))
    model = document.get("agent.model")
    dialogue.tell("model", model)
    if _sees_images(setup, model) is False and not document.has("agent.media_model"):
        question = f"{model} cannot see images. A model to describe them (Enter for none)"
        dialogue.ask(question, "", partial(_take_model, document, setup, "media_model"))
        if not document.has("agent.media_model"):
            dialogue.tell("images", "people will be asked to describe them, unless --media-model is given")


def _take_model(document: Document, setup: Setup, key: str, name: str) -> None:
    if name:
        _check_model(setup, name, for_images=key == "media_model")
        document.offer({f"agent.{key}": name})


def _entry(setup: Setup, name: str) -> dict[str, Any] | None:
    wanted = name.partition("#")[0].lower()
    return next((model for known, model in setup.models.items() if known.lower() == wanted), None)


def _sees_images(setup: Setup, name: str) -> bool | None:
    return "image" in model["capabilities"]["input"] if (model := _entry(setup, name)) else None


def _check_model(setup: Setup, name: str, *, for_images: bool) -> None:
    fitting = [known for known in setup.models if not for_images or _sees_images(setup, known)]
    if _entry(setup, name) and (not for_images or _sees_images(setup, name)):
        return
    fault = f"{name} cannot see images" if _entry(setup, name) else f"OpenCode has no model {name}, or no login for it"
    near = " or ".join(get_close_matches(name, fitting, cutoff=0))
    raise BadSetup(f"{fault}. " + (f"Try {near}." if near else "Add a provider with: opencode auth login"))
