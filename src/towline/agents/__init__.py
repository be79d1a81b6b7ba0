"""Turns a prompt into a final text, through OpenCode, an ACP agent or any program."""

from towline.agents.drivers import Agents, default_model, install_opencode

__all__ = ["Agents", "default_model", "install_opencode"]
