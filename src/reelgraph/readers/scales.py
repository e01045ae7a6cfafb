"""Which of the usual scales some ratings are on."""

from reelgraph.scales import usual_scale

__all__ = ["usual_scale"]
