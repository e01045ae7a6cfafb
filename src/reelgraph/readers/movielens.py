"""This module downloads a MovieLens data set by its name."""

import logging
import os
import zipfile
from pathlib import Path

from reelgraph.domain.errors import InputError

NAMES = ("ml-latest-small", "ml-latest", "ml-100k", "ml-1m", "ml-10m", "ml-20m", "ml-25m", "ml-32m")
ADDRESS = "https://files.grouplens.org/datasets/movielens/"
TERMS = (
    "MovieLens comes from GroupLens at the University of Minnesota. Its terms allow research,"
    " forbid commercial use without permission, and ask you to cite Harper and Konstan (2015),"
    " The MovieLens Datasets: History and Context. They are in the README inside {path}."
)


def fetch(name: str) -> Path:
    """Return the path of the zip, which is downloaded only if it is not in the cache."""
    import pooch

    cache = Path(os.environ.get("REELGRAPH_CACHE") or pooch.os_cache("reelgraph")) / "downloads"
    url = f"{os.environ.get('REELGRAPH_MOVIELENS_URL', ADDRESS).rstrip('/')}/{name}.zip"
    advice = "Download it yourself, and import the zip."
    # GroupLens updates some sets in place, so there is no hash to pin, and none to print.
    pooch.get_logger().setLevel(logging.WARNING)
    try:
        path = Path(pooch.retrieve(url, known_hash=None, fname=f"{name}.zip", path=cache))
    except (OSError, ValueError) as error:
        status = getattr(getattr(error, "response", None), "status_code", None)
        why = f"the server answered {status}" if status else type(error).__name__
        raise InputError(f"Could not download {url} ({why}). {advice}", "file") from None
    if not zipfile.is_zipfile(path):
        path.unlink()
        raise InputError(f"What came from {url} is not a zip. {advice}", "file")
    return path
