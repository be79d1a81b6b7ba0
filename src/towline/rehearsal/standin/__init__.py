"""A local imitation of GitHub: its REST API, git over HTTP and a little GraphQL, with faults on demand."""

from towline.rehearsal.standin.server import running, serve

__all__ = ["running", "serve"]
