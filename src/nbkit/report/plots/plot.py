"""A plot that can be displayed in a notebook or embedded in an HTML page."""

import io
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from typing import Any

# The Okabe-Ito palette, whose colours are distinguishable with colour blindness.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#999999", "#000000")
MAX_PANELS = 9
_STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "nbkit",
    "font.size": 9,
    "axes.titlelocation": "left",
    "axes.titley": 1.0,  # automatic title placement would take a quarter of the drawing time
    "axes.titlesize": 10,
    "axes.titleweight": "bold",
    "axes.edgecolor": "#8c959f",
    "axes.grid": True,
    "axes.grid.axis": "y",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "grid.color": "#e6e9ec",
}


@contextmanager
def importing_matplotlib() -> Iterator[None]:
    """Import matplotlib while the block waits for other processes. Any error is left to the first plot."""
    with ThreadPoolExecutor(1) as pool:
        pool.submit(import_module, "matplotlib.figure")
        yield


@dataclass(frozen=True, repr=False)
class Plot:
    description: str
    panels: tuple[int, int]  # rows and columns
    draw: Callable[..., None]  # called with one matplotlib Axes per panel
    height: float = 2.8  # inches, for one row
    left: float = 0.07  # the margin for labels, as a fraction of the width

    def __repr__(self) -> str:
        return self.description

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        """Use PNG, because Jupyter hides SVG in untrusted notebooks, such as those from papermill."""
        return self._render("png", dpi=180), {"width": 900}

    def __html__(self) -> str:
        document = self._render("svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type"))).decode()
        picture = document[document.index("<svg") :]
        return f'<figure role="img" aria-label="{self.description}">{picture}</figure>'

    def _render(self, format: str, **options: Any) -> bytes:
        from matplotlib import style
        from matplotlib.figure import Figure

        rows, columns = self.panels
        with style.context(["default", _STYLE]), io.BytesIO() as out:
            figure = Figure(figsize=(9, self.height + 2.2 * (rows - 1)))
            margins = dict(top=1 - 0.1 / rows, bottom=0.16 / rows, wspace=0.1 * columns, hspace=0.5)
            figure.subplots_adjust(left=self.left, right=0.98, **margins)
            panels = figure.subplots(rows, columns, squeeze=False).flatten()
            for panel in panels:
                panel.locator_params(nbins=4)
            self.draw(*panels)
            figure.savefig(out, format=format, **options)
            return out.getvalue()
