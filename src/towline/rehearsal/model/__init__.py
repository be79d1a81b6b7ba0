"""A model that follows a script, served on loopback in the dialects that real agents speak."""

from towline.rehearsal.model.script import Call, Conversation, Failure, Reply, Script, Shell, steps
from towline.rehearsal.model.server import ScriptedModel

__all__ = ["Call", "Conversation", "Failure", "Reply", "Script", "ScriptedModel", "Shell", "steps"]
