"""A line chart as a PNG, for places that do not show SVG."""

import io

from PIL import Image, ImageDraw, ImageFont

from .charts import LineChart

SIZE = (640, 240)
_HEADER = 46
_ZOOM = 2
"""Lines are drawn large and then reduced, which smooths their edges."""


def chart_png(chart: LineChart | None, title: str) -> bytes:
    """The font is Latin only, so the title and the labels must not come from users."""
    width, height = SIZE
    image = Image.new("RGB", (_ZOOM * width, _ZOOM * (height + _HEADER)), "white")
    canvas, font = ImageDraw.Draw(image), ImageFont.load_default(_ZOOM * 12)

    def place(x: float, y: float) -> tuple[float, float]:
        return _ZOOM * x, _ZOOM * (y + _HEADER)

    canvas.text(place(8, -34), title, "black", font, "lm")
    if chart is None:
        canvas.text(place(width / 2, height / 2), "Too few returns to plot", "gray", font, "mm")
    else:
        for y, label in chart.y_ticks:
            canvas.line([place(chart.left, y), place(chart.right, y)], "gainsboro", _ZOOM)
            canvas.text(place(chart.left - 6, y), label, "dimgray", font, "rm")
        for x, label in chart.x_ticks:
            canvas.text(place(x, chart.bottom + 12), label, "dimgray", font, "mm")
        for number, line in enumerate(chart.lines):
            thickness, x = round(_ZOOM * line.pen.width), chart.left + 190 * number
            canvas.line([place(*point) for point in line.points], line.pen.colour, thickness)
            canvas.line([place(x, -12), place(x + 18, -12)], line.pen.colour, thickness)
            canvas.text(place(x + 24, -12), line.label, "black", font, "lm")
    file = io.BytesIO()
    image.reduce(_ZOOM).save(file, "PNG")
    return file.getvalue()
