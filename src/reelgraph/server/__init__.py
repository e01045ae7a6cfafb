"""The HTTP service and its page."""

from reelgraph.server.supervisor import serve

__all__ = ["serve"]
