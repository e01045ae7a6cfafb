"""Drawings of small subgraphs as SVG, for the command line, notebooks and the page."""

import os
from dataclasses import dataclass
from typing import Any

from reelgraph.domain import checks
from reelgraph.domain.results import plain
from reelgraph.drawing.layout import COMPACT, WIDE
from reelgraph.drawing.subgraph import Subgraph
from reelgraph.drawing.svg import render
from reelgraph.runtime.files import replacing


@dataclass(frozen=True)
class Drawing:
    """A picture of a `subgraph`. A notebook displays it without a further call."""

    subgraph: Subgraph

    def to_svg(self) -> str:
        """A whole document with a caption, light or dark as the viewer prefers."""
        return render(self.subgraph, WIDE, standalone=True)

    def to_dict(self, compact: bool = False) -> dict[str, Any]:
        """The subgraph, with an `svg` for a page to restyle. A `compact` one suits a phone."""
        svg = render(self.subgraph, COMPACT if compact else WIDE, standalone=False)
        return {**plain(self.subgraph), "svg": svg}

    def save(self, path: str | os.PathLike[str]) -> None:
        with replacing(checks.output_path(path, "svg")) as partial:
            partial.write_text(self.to_svg(), encoding="utf-8")

    def _repr_svg_(self) -> str:
        return self.to_svg()

    def __repr__(self) -> str:
        return f"<Drawing: {self.subgraph.caption}>"
