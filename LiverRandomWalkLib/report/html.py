"""Pieces of an HTML page. Every text that goes in is escaped."""

from __future__ import annotations

import base64
import io
from collections.abc import Iterable, Sequence
from html import escape
from pathlib import Path

from PIL import Image

from .. import __version__
from ..core.result import DEFINITION, DISCLAIMER, Record
from ..core.structures import Structure
from ..io.atomic import blank_seal


def document(title: str, body: Iterable[str]) -> str:
    style = Path(__file__).with_name("page.css").read_text(encoding="utf-8")
    return (
        '<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>{escape(title)}</title><style>{style}</style></head>\n<body><h1>{escape(title)}</h1>\n"
        + "\n".join(body)
        + f"\n<footer>{DEFINITION} LiverRandomWalk {__version__}. {DISCLAIMER}</footer></body></html>\n"
        + f"<!-- {blank_seal()} -->\n"
    )


def section(title: str, *parts: str, kind: str = "") -> str:
    return f'<section class="{kind}"><h2>{escape(title)}</h2>{"".join(parts)}</section>'


def page(*parts: str) -> str:
    """In print, what follows starts on a new page."""
    return f'<div class="page">{"".join(parts)}</div>'


def gallery(figures: Iterable[str]) -> str:
    return f'<div class="gallery">{"".join(figures)}</div>'


def row(*parts: str) -> str:
    return f'<div class="row">{"".join(f"<div>{part}</div>" for part in parts)}</div>'


def paragraph(text: str, kind: str = "note") -> str:
    return f'<p class="{kind}">{escape(text)}</p>'


def bullets(texts: Iterable[str]) -> str:
    items = "".join(f"<li>{escape(text)}</li>" for text in texts)
    return f"<ul>{items}</ul>" if items else ""


def table(rows: Iterable[Sequence[str]], header: Sequence[str] = (), stressed: str = "") -> str:
    """The row that starts with `stressed` stands out."""
    head = f"<thead><tr>{''.join(f'<th>{escape(cell)}</th>' for cell in header)}</tr></thead>" if header else ""
    body = ""
    for cells in rows:
        start = '<tr class="stressed">' if cells[0] == stressed else "<tr>"
        body += f"{start}{''.join(f'<td>{escape(cell)}</td>' for cell in cells)}</tr>"
    return f"<table>{head}{body}</table>"


def legend(record: Record, structures: Iterable[Structure]) -> str:
    entry = '<span style="white-space: nowrap"><span style="color: rgb{}">■</span> {}</span>'
    entries = (entry.format(tuple(map(int, own.colour)), escape(record.name_of(own))) for own in structures)
    return f'<p class="note">{" &ensp;".join(entries)}</p>'


def figure(picture: Image.Image, caption: str) -> str:
    data = io.BytesIO()
    picture.save(data, "JPEG", quality=88, subsampling=0)
    source = f"data:image/jpeg;base64,{base64.b64encode(data.getvalue()).decode()}"
    return f'<figure><img src="{source}" alt="{escape(caption)}"><figcaption>{escape(caption)}</figcaption></figure>'
