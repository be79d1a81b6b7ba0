"""The dashboard: pages rendered on the server from the same views as the control API, whose actions they call."""

from towline.server.dashboard.pages import routes

__all__ = ["routes"]
