/* The table of ranked rows: filter, search, sort and paging. */

const FIRST_ROWS = 15;
const MORE_ROWS = 100;
const FILTERS = { ranked: (row) => row.rank, alone: (row) => row.rank && !row.patterns.length };
const table = byId("row-table");
const collator = new Intl.Collator("en", { numeric: true });

const fields = [
  { name: "Rank", numeric: true, value: (row) => row.rank },
  { name: "Score", numeric: true, value: (row) => row.score },
  { name: "Main cause", value: (row) => row.reason },
  ...tableColumns.map((column) => ({
    name: column.name,
    numeric: column.cells.every((cell) => cell === null || !Number.isNaN(Number(cell))),
    value: (row) => column.cells[row.at],
  })),
];
const view = { sortBy: fields[0], direction: 1, limit: FIRST_ROWS };

function compareRows(one, other) {
  const [a, b] = [one, other].map(view.sortBy.value);
  if (a === null || b === null) return (a === null) - (b === null);
  return view.direction * (view.sortBy.numeric ? a - b : collator.compare(a, b));
}

function matchingRows() {
  const pattern = byId("row-pattern").value;
  const words = byId("row-search").value.toLowerCase().split(/\s+/).filter(Boolean);
  const text = (row) => (row.text ??= [row.reason, ...tableColumns.map((column) => column.cells[row.at])]
    .join("\n").toLowerCase());
  return rows
    .filter(FILTERS[pattern] ?? ((row) => row.patterns.includes(Number(pattern))))
    .filter((row) => words.every((word) => text(row).includes(word)))
    .sort(compareRows);
}

/** Six digits of a fraction are enough for the table. The drawer has them all. */
const brief = (text) => text?.replace(/(\d\.0*\d{6})\d{3,}(?![\de])/g, "$1…") ?? null;

/** A cause reads "what: how often". The drawer has the row's other causes. */
function mainCause(row) {
  const text = brief(row.causes[0]?.text ?? row.reason);
  const [, what, often] = text.match(/^(.*): (.*)$/) ?? [text, text, ""];
  return [element("b", {}, what), element("span", {}, often)];
}

function rowLine(row, at, list) {
  const label = row.rank ? `Open rank ${row.rank}` : `Open example row ${row.row}`;
  const line = element("tr", {},
    element("td", { class: "number" },
      element("button", { type: "button", "aria-label": label }, String(row.rank ?? "example"))),
    element("td", { class: "number" }, scoreText(row)),
    element("td", { class: "reason", title: row.reason }, ...mainCause(row)),
    ...tableColumns.map((column, place) => {
      const styles = [fields[place + 3].numeric && "number", row.drivers.has(column) && "cause"];
      return element("td", { class: styles.filter(Boolean).join(" ") }, shownValue(brief(column.cells[row.at])));
    }));
  // Dragging across a cell selects its text, and should not open the row.
  line.addEventListener("click", ({ target }) => {
    if (target.matches("button") || getSelection().isCollapsed) openRow(list, at);
  });
  return line;
}

function drawRows() {
  const list = matchingRows();
  const visible = list.slice(0, view.limit);
  table.tBodies[0].replaceChildren(...visible.map((row, at) => rowLine(row, at, list)));
  for (const field of fields) {
    field.heading.ariaSort = field === view.sortBy ? (view.direction > 0 ? "ascending" : "descending") : null;
  }
  const pattern = patterns[byId("row-pattern").value];
  byId("row-count").textContent = (list.length ? `${thousands(visible.length)} of ${thousands(list.length)} shown.` : "No row matches.")
    + (pattern ? ` The pattern has ${pattern.rows}: this page holds those ranked and a few examples, findings.csv all.` : "");
  byId("row-more").hidden = visible.length === list.length;
}

function changeView(change) {
  Object.assign(view, change);
  drawRows();
}

function cutsNote() {
  const shortened = (cell) => cell?.endsWith("…") && cell.length > data.cellLength;
  const cuts = [
    tableColumns.length < columns.length && `${tableColumns.length} of ${columns.length} columns are shown, those that drive scores first`,
    tableColumns.some((column) => column.cells.some(shortened)) && `values are cut at ${data.cellLength} characters`,
  ].filter(Boolean);
  return cuts.length ? `To keep this page small, ${cuts.join(", and ")}. outliers.csv has everything.` : "";
}

table.tHead.append(element("tr", {}, ...fields.map((field) => {
  const button = element("button", { type: "button", title: field.name }, field.name);
  button.addEventListener("click", () => changeView({ sortBy: field, direction: field === view.sortBy ? -view.direction : 1 }));
  return (field.heading = element("th", { scope: "col", class: field.numeric && "number" }, button));
})));
byId("row-pattern").append(...patterns.map(({ reason, rows }, at) => new Option(`${rows}: ${reason.slice(0, 80)}`, at)));
byId("row-pattern").hidden = !patterns.length;
byId("row-cuts").textContent = cutsNote();

for (const id of ["row-pattern", "row-search"]) {
  byId(id).addEventListener("input", () => changeView({ limit: FIRST_ROWS }));
}
byId("row-more").addEventListener("click", () => changeView({ limit: view.limit + MORE_ROWS }));
byId("patterns").addEventListener("click", ({ target }) => {
  if (!target.dataset.pattern) return;
  byId("row-pattern").value = target.dataset.pattern;
  byId("row-search").value = "";
  changeView({ limit: FIRST_ROWS });
  byId("rows").scrollIntoView();
  byId("row-pattern").focus({ preventScroll: true });
});
drawRows();
