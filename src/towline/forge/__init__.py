"""GitHub and Gitea behind one protocol."""

from towline.forge.pool import Forges

__all__ = ["Forges"]
