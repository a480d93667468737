"""The page of a batch: a table that sorts and filters, with the cases that need a look first."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from html import escape
from pathlib import Path
from typing import Any
from urllib.parse import quote

from ..analysis.volumetry import amount
from ..core.result import ATTENTION_ORDER
from . import html

_LISTED_SKIPPED = 50
#: The figures that get a column if any row has them.
_FIGURES = {"right_liver_percent": "Right, %", "lesion_ml": "Lesions, mL", "lesion_candidates": "Candidates"}
_FIGURES.update(spleen_ml="Spleen, mL", dice="Dice")
_FILTERS = {
    "": "All cases",
    **{status: status for status in ATTENTION_ORDER},
    "approved": "approved",
    "open": "not approved",
}


def cohort_page(rows: Sequence[Mapping[str, Any]], total: int, skipped: Mapping[str, str]) -> str:
    counts = Counter(row["status"] for row in rows)
    tally = ", ".join(f"{counts[status]} {status}" for status in ATTENTION_ORDER)
    approved = sum(bool(row.get("approved_by")) for row in rows)
    figures = {name: title for name, title in _FIGURES.items() if any(row.get(name) is not None for row in rows)}
    titles = ("Case", "Status", "Liver, mL", *figures.values(), "Approved", "Reasons", "Slices")
    headings = "".join(f"<th><button>{title}</button></th>" for title in titles)
    options = "".join(f'<option value="{value}">{text}</option>' for value, text in _FILTERS.items())
    lines = (_line(row, list(figures)) for row in sorted(rows, key=lambda row: ATTENTION_ORDER.index(row["status"])))
    body = [
        html.paragraph(f"{len(rows)} of {total} cases: {tally}; {approved} approved. Click a heading to sort."),
        f'<p><input id="text" type="search" placeholder="Filter by any text" aria-label="Filter"> '
        f'<select id="kind" aria-label="Status">{options}</select> <span id="count"></span></p>',
        f'<table id="cases"><thead><tr>{headings}</tr></thead>',
        f"<tbody>{''.join(lines)}</tbody></table>",
        f"<script>{Path(__file__).with_name('cohort.js').read_text(encoding='utf-8')}</script>",
    ]
    if skipped:
        listed = [(path, skipped[path]) for path in sorted(skipped)[:_LISTED_SKIPPED]]
        count = html.paragraph(f"{len(skipped)} files or folders are in no row. skipped.csv lists them all.")
        body.append(html.section("Skipped", count, html.table(listed)))
    return html.document("Liver batch", body)


def _line(row: Mapping[str, Any], figures: list[str]) -> str:
    def cell(text: object, value: object = None, kind: str = "") -> str:
        """`value` is the number that it sorts by."""
        number = "" if value is None else f' data-value="{value}"'
        return f'<td class="{kind}"{number}>{escape("" if text is None else str(text))}</td>'

    size, picture = None, ""
    if row.get("output"):
        size, source = amount(f"{row['liver_ml']:.0f}", row["lower_bound"]), escape(quote(row["thumbnail"]))
        picture = (
            f'<a href="{source}"><img loading="lazy" width="440" alt="Slices with the outline" src="{source}"></a>'
        )
    approval = row.get("approved_by") and f"{row['approved_on']} {row['approved_by']}"
    cells = [cell(row["id"] or row["input"]), cell(row["status"], ATTENTION_ORDER.index(row["status"]), row["status"])]
    cells += [cell(size, row.get("liver_ml")), *(cell(row.get(name), row.get(name)) for name in figures)]
    cells += [cell(approval), cell(row["reasons"]), f"<td>{picture}</td>"]
    return f'<tr data-kinds="{row["status"]} {"approved" if approval else "open"}">{"".join(cells)}</tr>\n'
