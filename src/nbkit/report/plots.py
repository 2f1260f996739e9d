"""The pictures of a run."""

import io
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from nbkit.model.run import RunRecord
from nbkit.model.training import Rank, slowest_timings
from nbkit.rules.bandwidth import expectation
from nbkit.rules.wording import bytes_text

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
class Plot:
    description: str
    panels: tuple[int, int]  # rows and columns
    draw: Callable[..., None]  # takes the panels

    def __repr__(self) -> str:
        return self.description

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        """Jupyter hides SVG in a notebook that it does not trust, such as any that papermill wrote."""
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
            figure = Figure(figsize=(9, 0.6 + 2.2 * rows))
            margins = dict(top=1 - 0.1 / rows, bottom=0.16 / rows, wspace=0.1 * columns, hspace=0.5)
            figure.subplots_adjust(left=0.07, right=0.98, **margins)
            self.draw(*figure.subplots(rows, columns, squeeze=False).flat)
            figure.savefig(out, format=format, **options)
            return out.getvalue()


def training_plot(run: RunRecord) -> Plot | None:
    ranks = [rank for rank in run.ranks if rank.steps]

    def draw(losses: Any, norms: Any, times: Any) -> None:
        for rank, look in _looks(ranks):
            numbers = range(1, len(rank.steps) + 1)
            losses.plot(numbers, [step.loss for step in rank.steps], **look)
            norms.plot(numbers, [step.gradient_norm for step in rank.steps], **look)
            times.plot(numbers[1:], [step.seconds * 1000 for step in rank.steps[1:]], **look)
        losses.set(title="Loss", xlabel="step", ylabel="cross-entropy", ylim=(0, None))
        norms.set(title="Each rank's own gradients", xlabel="step", ylabel="norm", ylim=(0, None))
        times.set(title="Step time, after the first", xlabel="step", ylabel="ms", ylim=(0, None))
        _legend(losses, ranks)

    return Plot("Loss, gradient norm and step time of each rank", (1, 3), draw) if ranks else None


def bandwidth_plot(run: RunRecord) -> Plot | None:
    timings = slowest_timings(run.ranks)

    def draw(rates: Any, times: Any) -> None:
        sizes = [math.log2(each.bytes) for each in timings]  # a logarithmic axis takes longer to draw
        look = {"color": _COLOURS[0], "marker": "o", "markersize": 3.5, "linewidth": 1.4}
        rates.plot(sizes, [each.bus_gb_s(len(run.ranks)) for each in timings], label="measured", **look)
        if expected := expectation(run.ranks, run.target_node):
            rates.axhline(expected.gb_s, color=_COLOURS[6], linestyle="--", label=expected.basis)
            rates.legend(frameon=False, loc="center left")
        times.semilogy(sizes, [each.seconds * 1000 for each in timings], **look)
        times.yaxis.set_major_formatter("{x:g}")
        times.minorticks_off()
        rates.set(title="Bus bandwidth of an allreduce", ylabel="GB/s", ylim=(0, None))
        decades = [math.log10(each.seconds * 1000) for each in timings]
        span = 10.0 ** math.floor(min(decades)), 10.0 ** math.ceil(max(decades) + 0.01)
        times.set(title="Its median time", ylabel="ms", ylim=span)
        for panel in (rates, times):
            panel.set_xticks(sizes[::2], [bytes_text(each.bytes) for each in timings[::2]])
            panel.set(xlabel="message")

    return (
        Plot("Bandwidth and time of an allreduce, by size", (1, 2), draw)
        if timings and len(run.ranks) > 1
        else None
    )


def gpu_plot(run: RunRecord) -> Plot | None:
    ranks = [rank for rank in run.ranks if rank.samples]
    series = {
        "utilisation": ("GPU utilisation", "%"),
        "memory_mib": ("Memory in use", "MiB"),
        "celsius": ("Temperature", "°C"),
        "watts": ("Power", "W"),
    }

    def draw(*panels: Any) -> None:
        for panel, (name, (title, unit)) in zip(panels, series.items(), strict=True):
            for rank, look in _looks(ranks):
                known = [sample for sample in rank.samples if getattr(sample, name) is not None]
                panel.plot([each.seconds for each in known], [getattr(each, name) for each in known], **look)
            is_told = any(len(line.get_xdata()) for line in panel.lines)
            top = 105 if unit == "%" else 1.1 * panel.get_ylim()[1]
            panel.set(
                title=title + ": not reported" * (not is_told), xlabel="seconds", ylabel=unit, ylim=(0, top)
            )
        _legend(panels[1], ranks)

    return Plot("Utilisation, memory, temperature and power of each GPU", (2, 2), draw) if ranks else None


PLOTS = {"training": training_plot, "bandwidth": bandwidth_plot, "gpus": gpu_plot}


def _looks(ranks: Sequence[Rank]) -> Iterator[tuple[Rank, dict[str, object]]]:
    few = len(ranks) <= len(_COLOURS)
    for index, rank in enumerate(ranks):
        look = {"color": _COLOURS[index if few else 0], "alpha": 0.9 if few else 0.25, "linewidth": 1.4}
        yield rank, {**look, "label": f"rank {rank.number}"}


def _legend(panel: Any, ranks: Sequence[Rank]) -> None:
    if len(ranks) <= len(_COLOURS):
        panel.legend(frameon=False, ncols=1 + len(ranks) // 5)
