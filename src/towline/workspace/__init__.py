"""Git and checks: a mirror per repository, a workspace per ticket, and the proof of a commit."""

from towline.workspace.mirror import Mirror
from towline.workspace.workspace import Workspace

__all__ = ["Mirror", "Workspace"]
