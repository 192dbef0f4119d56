"""`--explain`: a picture of what the network saw in one photo."""

import io
import threading

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from custom_nets.analysis.calibration import OrderTest
from custom_nets.analysis.eica import QUADRANTS, lit_quadrants, order_map
from custom_nets.analysis.segmentation import Segmentation

OUTLINE, BAND = "#56B4E9", "#F0E442"
_drawing = threading.Lock()  # Matplotlib's text layout is not safe across threads.


def explanation(result: Segmentation) -> bytes:
    """A PNG: the outline in its uncertain band, then MHA-UNet's order maps or SkinFormer's heat map and levels."""
    orders = result.info.orders if "orders" in result.outputs else []
    maps = [name for name in ("heat", "levels") if name in result.outputs]
    count = 1 + len(orders) + len(maps)
    columns, rows = min(count, 3), -(-count // 3)
    shape = float(np.clip(result.photo.size[0] / result.photo.size[1], 0.4, 1.6))
    with _drawing:
        figure = Figure((4 * columns, rows * (4 * shape + 0.55) + 0.5), dpi=100, layout="constrained")
        panels = list(figure.subplots(rows, columns, squeeze=False).ravel())
        for panel in panels:
            panel.set_axis_off()
        figure.suptitle(_verdict(result), x=0.005, ha="left", fontweight="bold", wrap=True)
        _draw_outline(panels[0], result)
        for panel, order in zip(panels[1:], orders, strict=False):
            test = next((test for test in result.info.calibration.eica if test.order == order), None)
            _draw_order(panel, result, order, test)
        for panel, name in zip(panels[1 + len(orders) :], maps, strict=False):
            heat = name == "heat"
            _show(
                panel,
                result,
                result.outputs[name],
                cmap="inferno" if heat else "cividis",
                interpolation="bicubic" if heat else "nearest",
            )
            panel.set_title(
                "Last decoder layer\nmean activation" if heat else "KSCO's levels\nlow (dark) to high (bright)"
            )
        picture = io.BytesIO()
        figure.savefig(picture, format="png")
    return picture.getvalue()


def _verdict(result: Segmentation) -> str:
    parts = [f"Lesion, expected Jaccard {result.expected_jaccard:.2f}" if result.lesion else "No lesion found"]
    if result.eica is not None:
        parts.append(f"EICA: {'lesion' if result.eica else 'no lesion'}")
    if result.review:
        parts.append(f"Review: {', '.join(result.review_reasons)}")
    return ".  ".join(parts)


def _show(panel: Axes, result: Segmentation, values: np.ndarray, **style: object) -> None:
    panel.imshow(values, extent=(0, 1, 1, 0), aspect=result.photo.size[0] / result.photo.size[1], **style)  # type: ignore[arg-type]


def _draw_outline(panel: Axes, result: Segmentation) -> None:
    _show(panel, result, np.asarray(result.photo.preview))
    panel.set_title("Outline\nin the band from tight to generous")
    if result.logits.max() > 0:
        y, x = ((np.arange(side) + 0.5) / side for side in result.logits.shape)
        band = np.minimum(result.logits_of("generous"), -result.logits_of("tight"))
        panel.contourf(x, y, band, [0, np.inf], colors=[BAND], alpha=0.35)
        panel.contour(x, y, result.logits, [0], colors=[OUTLINE], linewidths=1.5)


def _draw_order(panel: Axes, result: Segmentation, order: int, test: OrderTest | None) -> None:
    branches, orders = result.outputs["orders"], result.info.orders
    _show(
        panel, result, order_map(branches, orders, order, test.channel if test else 0), cmap="inferno", vmin=0, vmax=1
    )
    if test is None:
        panel.set_title(f"Order {order}\nnot read by EICA")
        return
    lit = lit_quadrants(branches, orders, test)
    panel.set_title(f"Order {order}: {'lit' if lit else 'not lit'} at {test.threshold:.2f}\nframes: read; solid: lit")
    for quadrant in test.quadrants:
        row, column = QUADRANTS[quadrant]
        style = "-" if quadrant in lit else ":"
        corner = (column / 2 + 0.01, row / 2 + 0.01)
        panel.add_patch(Rectangle(corner, 0.48, 0.48, fill=False, edgecolor=OUTLINE, linewidth=2, linestyle=style))
