// Sorting and filtering for the report's tables. The page is complete without them.
"use strict";

const collator = new Intl.Collator("en", { numeric: true });

// Cells with a key come first, then those with only text, then blanks, in either direction.
function sortValue(cell) {
  const key = Number(cell.dataset.key);
  const text = cell.textContent;
  return { tier: Number.isNaN(key) ? (text ? 1 : 2) : 0, key, text };
}

function sortBy(table, heading) {
  const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const other of table.tHead.rows[0].cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");

  const body = table.tBodies[0];
  const rows = Array.from(body.rows, (row) => ({ row, ...sortValue(row.cells[heading.cellIndex]) }));
  rows.sort(
    (a, b) =>
      a.tier - b.tier || sign * (a.tier === 0 ? a.key - b.key : collator.compare(a.text, b.text)),
  );
  body.replaceChildren(...rows.map(({ row }) => row));
}

// `column=value` matches a whole cell of that column. Any other word matches part of any cell.
function matcher(table, word) {
  const [, name, value] = word.match(/^([^=]+)=(.+)$/) ?? [];
  const names = Array.from(table.tHead.rows[0].cells, (cell) => cell.dataset.name.toLowerCase());
  const column = names.indexOf(name);
  if (column >= 0) return (texts) => texts[column] === value;
  return (texts) => texts.some((text) => text.includes(word));
}

function filter(table, query, counter) {
  const words = query.toLowerCase().split(/\s+/).filter(Boolean);
  const matchers = words.map((word) => matcher(table, word.replace(/,$/, "")));
  const rows = Array.from(table.tBodies[0].rows);
  for (const row of rows) {
    const texts = Array.from(row.cells, (cell) => cell.textContent.toLowerCase());
    row.hidden = !matchers.every((matches) => matches(texts));
  }
  const shown = rows.filter((row) => !row.hidden).length;
  counter.value = words.length > 0 ? `${shown} of ${rows.length} rows` : `${rows.length} rows`;
}

function makeInteractive(container) {
  const table = container.querySelector("table");
  for (const heading of table.tHead.rows[0].cells) {
    heading.tabIndex = 0;
    heading.addEventListener("click", () => sortBy(table, heading));
    heading.addEventListener("keydown", (event) => {
      if (event.key === "Enter") sortBy(table, heading);
    });
  }

  const input = document.createElement("input");
  const counter = document.createElement("output");
  const tools = document.createElement("p");
  input.type = "search";
  input.placeholder = "Filter by words, or by column=value";
  input.setAttribute("aria-label", "Filter the table");
  input.addEventListener("input", () => filter(table, input.value, counter));
  counter.value = `${table.tBodies[0].rows.length} rows`;
  tools.className = "tools";
  tools.append(counter, input);
  container.prepend(tools);
}

// Not every browser opens a closed panel to show the target of a link.
function revealTarget() {
  const panel = document.getElementById(location.hash.slice(1))?.closest("details");
  if (!panel) return;
  panel.open = true;
  panel.scrollIntoView();
}

document.querySelectorAll(".table.interactive").forEach(makeInteractive);
window.addEventListener("hashchange", revealTarget);
revealTarget();
