const table = document.getElementById("cases");
const rows = [...table.tBodies[0].rows];
const [text, kind, count] = ["text", "kind", "count"].map((id) => document.getElementById(id));

function filter() {
  for (const row of rows) {
    const isOfKind = !kind.value || row.dataset.kinds.split(" ").includes(kind.value);
    row.hidden = !(isOfKind && row.textContent.toLowerCase().includes(text.value.toLowerCase()));
  }
  count.textContent = `${rows.filter((row) => !row.hidden).length} shown`;
}

// Empty cells come last in either direction.
function sort(heading) {
  const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const other of table.tHead.rows[0].cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  rows.sort((first, second) => {
    const [a, b] = [first, second].map((row) => row.cells[heading.cellIndex]);
    if (!a.textContent || !b.textContent) return !a.textContent - !b.textContent;
    if (a.dataset.value) return sign * (a.dataset.value - b.dataset.value);
    return sign * a.textContent.localeCompare(b.textContent, undefined, { numeric: true });
  });
  table.tBodies[0].append(...rows);
}

for (const heading of table.tHead.rows[0].cells) heading.addEventListener("click", () => sort(heading));
text.addEventListener("input", filter);
kind.addEventListener("change", filter);
filter();
