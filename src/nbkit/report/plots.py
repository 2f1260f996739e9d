"""The loss curve and the step times."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from nbkit.model.training import Rank

# Okabe and Ito's colours, which stay apart under colour blindness.
_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#999999", "#000000")
_STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "nbkit",
    "font.size": 9,
    "axes.titlelocation": "left",
    "axes.titlesize": 10,
    "axes.titleweight": "bold",
    "axes.edgecolor": "#8c959f",
    "axes.grid": True,
    "axes.grid.axis": "y",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "grid.color": "#e6e9ec",
}


@dataclass(frozen=True, repr=False)
class TrainingPlot:
    ranks: Sequence[Rank]

    def __repr__(self) -> str:
        return "Loss and step times"

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        """Jupyter hides SVG in a notebook that it does not trust, such as any that papermill wrote."""
        return self._draw("png", dpi=180), {"width": 900}

    def __html__(self) -> str:
        document = self._draw("svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type"))).decode()
        return document[document.index("<svg") :]

    def _draw(self, format: str, **options: Any) -> bytes:
        from matplotlib import style
        from matplotlib.figure import Figure

        with style.context(["default", _STYLE]), io.BytesIO() as out:
            figure = Figure(figsize=(9, 2.9))
            figure.subplots_adjust(left=0.06, right=0.99, top=0.9, bottom=0.15, wspace=0.2)
            losses, times = figure.subplots(1, 2, sharex=True)
            few = len(self.ranks) <= len(_COLOURS)
            for index, rank in enumerate(self.ranks):
                look = {
                    "color": _COLOURS[index if few else 0],
                    "alpha": 0.9 if few else 0.25,
                    "linewidth": 1.4,
                }
                numbers = range(1, len(rank.steps) + 1)
                losses.plot(numbers, [step.loss for step in rank.steps], label=f"rank {rank.number}", **look)
                times.plot(numbers[1:], [step.seconds * 1000 for step in rank.steps[1:]], **look)
            losses.set(title="Loss", xlabel="step", ylabel="cross-entropy", ylim=(0, None))
            times.set(title="Step time, after the first", xlabel="step", ylabel="ms", ylim=(0, None))
            if few:
                losses.legend(frameon=False, ncols=1 + len(self.ranks) // 5)
            figure.savefig(out, format=format, **options)
            return out.getvalue()


def training_plot(ranks: Sequence[Rank]) -> TrainingPlot | None:
    stepped = [rank for rank in ranks if rank.steps]
    return TrainingPlot(stepped) if stepped else None
