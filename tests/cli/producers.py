"""One drawing of a page, as three programs write it: our own few lines, Matplotlib and cairo.

A drawing is a list of Text and Shape, in points from the top left, in the order in which they are painted.
"""

import ctypes
import io
import math
import sys
from dataclasses import dataclass
from pathlib import Path

from reports import HEIGHT, WIDTH, write_report

BLACK, WHITE = (0, 0, 0), (1, 1, 1)


@dataclass(frozen=True)
class Text:
    x: float
    y: float  # of its baseline
    text: str
    size: float = 10
    colour: tuple = BLACK
    degrees: float = 0
    clip: tuple | None = None  # x, y, width, height


@dataclass(frozen=True)
class Shape:
    points: tuple
    colour: tuple = BLACK
    width: float = 0  # of its stroke; with none it is filled


def box(x, y, width, height, colour):
    return Shape(((x, y), (x + width, y), (x + width, y + height), (x, y + height)), colour)


def by_hand(file, drawing):
    content = ""
    for item in drawing:
        content += "q {0} {1} {2} rg {0} {1} {2} RG ".format(*item.colour)
        if isinstance(item, Shape):
            content += " ".join(f"{x} {HEIGHT - y} {'l' if i else 'm'}" for i, (x, y) in enumerate(item.points))
            content += f" {item.width} w S Q " if item.width else " f Q "
            continue
        if item.clip:
            x, y, width, height = item.clip
            content += f"{x} {HEIGHT - y} {width} {-height} re W n "
        cos, sin = (f(math.radians(item.degrees)) for f in (math.cos, math.sin))
        place = f"{cos:f} {sin:f} {-sin:f} {cos:f} {item.x} {HEIGHT - item.y}"
        content += f"BT /F {item.size} Tf {place} Tm ({item.text}) Tj ET Q "
    return write_report(file, [content])


def by_matplotlib(file, drawing):
    """With Type 3 fonts, as is its way."""
    from matplotlib.backends.backend_pdf import FigureCanvasPdf
    from matplotlib.figure import Figure
    from matplotlib.patches import Polygon, Rectangle

    figure = Figure((WIDTH / 72, HEIGHT / 72))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, WIDTH), ylim=(HEIGHT, 0))
    axes.axis("off")
    for order, item in enumerate(drawing):
        look = {"color": item.colour, "zorder": order}
        if isinstance(item, Shape):
            axes.add_patch(Polygon(item.points, closed=not item.width, fill=not item.width, lw=item.width, **look))
            continue
        look |= {"size": 0.9 * item.size, "rotation": item.degrees, "rotation_mode": "anchor", "clip_on": True}
        text = axes.text(item.x, item.y, item.text, **look)
        if item.clip:
            text.set_clip_path(Rectangle(item.clip[:2], *item.clip[2:], transform=axes.transData))
    FigureCanvasPdf(figure).print_pdf(pdf := io.BytesIO())
    file.write_bytes(pdf.getvalue())
    return file


def by_cairo(file, drawing):
    """With subsets of a TrueType font."""
    library = ctypes.CDLL(str(Path(sys.prefix) / "lib/libcairo.so.2"))

    def call(name, *arguments):
        function = getattr(library, f"cairo_{name}")
        function.restype = ctypes.c_void_p
        numbers = [ctypes.c_double(one) if isinstance(one, int | float) else one for one in arguments]
        return ctypes.c_void_p(function(*numbers))

    surface = call("pdf_surface_create", bytes(file), WIDTH, HEIGHT)
    pen = call("create", surface)
    call("select_font_face", pen, b"Ubuntu", ctypes.c_int(0), ctypes.c_int(0))
    for item in drawing:
        call("save", pen)
        call("new_path", pen)
        call("set_source_rgb", pen, *item.colour)
        if isinstance(item, Shape):
            for point in item.points:
                call("line_to", pen, *point)
            call("set_line_width", pen, item.width)
            call("stroke" if item.width else "fill", pen)
        else:
            if item.clip:
                call("rectangle", pen, *item.clip)
                call("clip", pen)
            call("move_to", pen, item.x, item.y)
            call("rotate", pen, -math.radians(item.degrees))
            call("set_font_size", pen, item.size)
            call("show_text", pen, item.text.encode())
        call("restore", pen)
    call("destroy", pen)
    call("surface_destroy", surface)
    return file


PRODUCERS = [by_hand, by_matplotlib, by_cairo]
