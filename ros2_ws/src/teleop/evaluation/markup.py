"""HTML and SVG as element trees, so that text is always escaped."""

import base64
import io
import math
from collections.abc import Mapping, Sequence
from xml.etree.ElementTree import Element

import numpy as np
from PIL import Image

from teleop.record import Array

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#8c8c8c")  # Okabe and Ito's
_WIDTH, _HEIGHT, _LEFT, _RIGHT, _TOP, _BOTTOM = 440, 270, 52, 425, 28, 225


def tag(name: str, /, *content: Element | str, **attributes: object) -> Element:
    """Text first, then children. `class_` is written class, and `stroke_width` stroke-width."""
    element = Element(name, {key.strip("_").replace("_", "-"): str(value) for key, value in attributes.items()})
    element.text = "".join(part for part in content if isinstance(part, str))
    element.extend(part for part in content if isinstance(part, Element))
    return element


def table(head: Sequence[str], rows: Sequence[Sequence[str]], context: Sequence[Sequence[str]] = ()) -> Element:
    """Each row starts with its name. Rows of `context` are greyed."""

    def line(row: Sequence[str], kind: str) -> Element:
        return tag("tr", tag("th", row[0], scope="row"), *(tag("td", cell) for cell in row[1:]), class_=kind)

    body = [line(row, "measured") for row in rows] + [line(row, "context") for row in context]
    top = tag("thead", tag("tr", *(tag("th", name, scope="col") for name in head)))
    return tag("div", tag("table", top, tag("tbody", *body)), class_="wide")


def line_chart(title: str, x_label: str, xs: Sequence[float], lines: Mapping[str, Sequence[float]]) -> Element:
    values = [value for line in lines.values() for value in line]
    levels = _levels(min(values, default=0), max(values, default=1))
    across = np.interp(xs, (xs[0], xs[-1]), (_LEFT, _RIGHT))

    def up(value: float) -> float:
        return round(float(np.interp(value, (levels[0], levels[-1]), (_BOTTOM, _TOP))), 1)

    parts = [tag("text", title, x=_LEFT, y=14, font_weight=600)]
    for level in levels:
        parts.append(tag("line", x1=_LEFT, x2=_RIGHT, y1=up(level), y2=up(level), stroke="#ddd"))
        parts.append(tag("text", f"{level:g}", x=_LEFT - 8, y=up(level) + 4, text_anchor="end"))
    parts += [
        tag("text", f"{x:g}", x=at, y=_BOTTOM + 18, text_anchor="middle") for x, at in zip(xs, across, strict=True)
    ]
    parts.append(tag("text", x_label, x=(_LEFT + _RIGHT) / 2, y=_HEIGHT - 8, text_anchor="middle"))
    keys = []
    for (name, line), colour in zip(lines.items(), COLOURS, strict=False):
        points = list(zip(across, map(up, line), strict=True))
        path = " ".join(f"{x},{y}" for x, y in points)
        parts.append(tag("polyline", points=path, fill="none", stroke=colour, stroke_width=2))
        parts += [tag("circle", cx=x, cy=y, r=3, fill=colour) for x, y in points]
        keys.append(tag("span", name, style=f"border-color: {colour}"))
    chart = tag("svg", *parts, viewBox=f"0 0 {_WIDTH} {_HEIGHT}", role="img", aria_label=title, font_size=12)
    return tag("figure", chart, tag("figcaption", *keys, class_="keys"))


def heat_map(shares: Array, caption: str) -> Element:
    """White for 0, dark blue for 1."""
    rgb = 255 + np.sqrt(shares)[..., None] * (np.array([8, 48, 107]) - 255)
    buffer = io.BytesIO()
    Image.fromarray(rgb.astype(np.uint8)).save(buffer, "PNG")
    source = f"data:image/png;base64,{base64.b64encode(buffer.getvalue()).decode()}"
    return tag("figure", tag("img", src=source, alt=caption, class_="heat"), tag("figcaption", caption))


def _levels(low: float, high: float) -> list[float]:
    """A few round numbers that span both."""
    low = min(low, high - 0.05)
    power = 10 ** math.floor(math.log10((high - low) / 5))
    step = next(power * k for k in (1, 2, 5, 10) if power * k >= (high - low) / 5)
    return [round(k * step, 9) for k in range(math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9) + 1)]
