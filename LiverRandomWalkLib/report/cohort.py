"""A page of thumbnails for a batch, with the cases that need a look first."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from html import escape
from typing import Any
from urllib.parse import quote

from ..analysis.volumetry import amount
from ..core.result import ATTENTION_ORDER
from . import html

_LISTED_SKIPPED = 50


def cohort_page(rows: Sequence[Mapping[str, Any]], total: int, skipped: Mapping[str, str]) -> str:
    counts = Counter(row["status"] for row in rows)
    tally = ", ".join(f"{counts[status]} {status}" for status in ATTENTION_ORDER)
    body = [html.paragraph(f"{len(rows)} of {total} cases: {tally}.")]
    for row in sorted(rows, key=lambda row: ATTENTION_ORDER.index(row["status"])):
        verdict, picture = f"{row['status']}. {row['reasons']}", ""
        if row.get("output"):
            size = amount(f"{row['liver_ml']:.0f} mL", row["lower_bound"])
            verdict, source = f"{row['status']}, {size}. {row['reasons']}", escape(quote(row["thumbnail"]))
            picture = f'<img loading="lazy" width="600" alt="Slices with the outline" src="{source}">'
        body.append(html.section(row["id"] or row["input"], html.paragraph(verdict, row["status"]), picture))
    if skipped:
        listed = [(path, skipped[path]) for path in sorted(skipped)[:_LISTED_SKIPPED]]
        count = html.paragraph(f"{len(skipped)} files or folders are in no row. skipped.csv lists them all.")
        body.append(html.section("Skipped", count, html.table(listed)))
    return html.document("Liver batch", body)
