"""Everything that Towline posts is made here from a template, and leaves through one exit that cleans it."""

from towline.messages.rendering import plain, post, render

__all__ = ["plain", "post", "render"]
