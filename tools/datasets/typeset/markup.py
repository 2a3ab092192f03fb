"""The pieces of HTML that pages are made of."""

import html

from .words import Writer


def say(w: Writer, text: str) -> str:
    return html.escape(w.translate(text)).replace("\n", "<br>")


def flex(*parts: str, style: str = "") -> str:
    return f'<div style="display:flex;{style}">{"".join(parts)}</div>'


def div(content: str, style: str = "") -> str:
    return f'<div style="{style}">{content}</div>'
