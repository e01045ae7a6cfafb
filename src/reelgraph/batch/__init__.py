"""Lists for many users at once, ranked on this machine or a cluster, and written to a file."""

from reelgraph.batch.chunks import Job
from reelgraph.batch.writer import Batch, run

__all__ = ["Batch", "Job", "run"]
