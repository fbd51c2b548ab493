/* The table of ranked rows: filter, search, sort and paging. */

const FIRST_ROWS = 15;
const MORE_ROWS = 100;
const table = byId("row-table");
const collator = new Intl.Collator("en", { numeric: true });

const isOdd = (row) => row.rank && !row.common;
const filters = [
  { key: "ranked", name: "The least usual rows", holds: isOdd },
  { key: "usual", name: "The most usual rows", holds: (row) => row.rank && row.common },
  groups.length && { key: "alone", name: "Those in no alarm or pattern", holds: (row) => isOdd(row) && !row.groups.length },
  // An alarm about a whole column has examples, but no rows of its own.
  ...groups.filter(({ size }) => size).map((group) => ({ key: group.key, name: group.name, group, holds: (row) => row.groups.includes(group) })),
].filter((filter) => filter && rows.some(filter.holds));

const fields = [
  { key: "", name: "Rank", numeric: true, value: (row) => row.rank },
  { key: "avf_score", name: "Score", numeric: true, value: (row) => row.score },
  { key: "avf_reason", name: "Main cause", value: (row) => row.reason },
  ...tableColumns.map(({ name, numeric, cells }) => ({ key: name, name, numeric, value: (row) => cells[row.at] })),
];
const view = { filter: filters[0], query: "", sortBy: fields[0], descending: false, limit: FIRST_ROWS, list: [] };

const viewParameters = () => ({
  show: view.filter !== filters[0] && view.filter.key,
  search: view.query,
  sort: view.sortBy.key,
  order: view.descending && "descending",
});

/** In either direction numbers come before words, and missing values last. */
function compareRows(one, other) {
  const [a, b] = [one, other].map(view.sortBy.value);
  if (a === null || b === null) return (a === null) - (b === null);
  const [x, y] = [a, b].map((value) => (view.sortBy.numeric ? numberIn(String(value)) : NaN));
  if (Number.isNaN(x) !== Number.isNaN(y)) return Number.isNaN(x) - Number.isNaN(y);
  return (view.descending ? -1 : 1) * (Number.isNaN(x) ? collator.compare(a, b) : x - y);
}

function matchesQuery(row) {
  row.text ??= withoutAccents(tableColumns.map((column) => column.cells[row.at] ?? "missing").join("\n"));
  return withoutAccents(view.query).split(/\s+/).every((word) => row.text.includes(word));
}

/** A cause reads "what: how often", or "what; usually". The drawer has the row's other causes. */
function mainCause(row) {
  const text = brief(row.causes[0]?.text ?? row.reason);
  const [, what, often] = text.match(/^(.*): (.*)$/) ?? text.match(/^(.*); (.*)$/) ?? [text, text, ""];
  // Where an alarm has the same columns, its count is the one that the reader has just seen.
  const alarm = row.groups.find((group) => group.kind === "alarm" && group.size && row.causes[0]?.of
    && row.causes[0].parts.every(({ column }) => group.columns.includes(column)));
  return [element("b", {}, what), element("span", {}, alarm ? `among the alarm's ${counted(alarm.size)}` : often)];
}

function rankedLine(row) {
  const cells = [
    element("td", { class: "number" }, scoreText(row)),
    element("td", { class: "reason", title: row.reason }, ...mainCause(row)),
    ...tableColumns.map((column) => valueCell(row, column, row.drivers.has(column))),
  ];
  return rowLine(row, String(row.rank ?? "example"), cells, () => openRow(row, view.list, focusRanked));
}

function focusRanked(row) {
  const needed = view.list.indexOf(row) + 1;
  if (needed > view.limit) drawRows({ limit: needed });
  focusLine(table, row);
}

/** Says which of the day's rows the table does not hold, and so did not search. */
function scopeNote(held) {
  const { group } = view.filter ?? {};
  const all = group?.size ?? data.dayRows;
  if (held >= all || !(group || view.query)) return [];
  const file = group?.item.querySelector("a[download]");
  const which = group ? `${thousands(held)} of the ${group.kind}'s ${counted(all)}` : `the ${counted(held, "ranked row")} of ${thousands(all)}`;
  const text = view.query ? `Only ${which} were searched. ` : `This page holds ${which}. `;
  return file ? [text, element("a", { href: file.getAttribute("href"), download: file.getAttribute("href") }, `Download all ${thousands(all)}`)] : [text];
}

function drawRows(change) {
  Object.assign(view, change);
  const held = rows.filter((row) => view.filter?.holds(row));
  view.list = (view.query ? held.filter(matchesQuery) : held).toSorted(compareRows);
  const [visible, found] = [view.list.slice(0, view.limit), view.list.length];
  table.tBodies[0].replaceChildren(...visible.map(rankedLine));
  for (const field of fields) {
    field.heading.ariaSort = field === view.sortBy ? (view.descending ? "descending" : "ascending") : null;
  }
  byId("row-filter").value = view.filter?.key;
  if (byId("row-search").value !== view.query) byId("row-search").value = view.query;
  byId("row-count").textContent = found ? `${thousands(visible.length)} of ${thousands(found)} shown.` : "No row matches.";
  byId("row-scope").replaceChildren(...scopeNote(held.length));
  byId("row-more").hidden = visible.length === found;
  byId("row-download").hidden = !found;
  byId("row-download").textContent = `Download ${found === 1 ? "this row" : `these ${counted(found)}`}${cuts.length ? ", cut as here" : ""}`;
  table.dispatchEvent(new Event("draw"));
}

function changeView(change) {
  drawRows(change);
  changeAddress({ ...viewParameters(), alarm: "", pattern: "" });
}

const isCut = (cell) => cell?.endsWith("…") && cell.length > data.cellLength;
const cuts = [
  tableColumns.length < columns.length && `${tableColumns.length} of ${columns.length} columns are shown, those that drive scores first`,
  tableColumns.some((column) => column.cells.some(isCut)) && `values are cut at ${thousands(data.cellLength)} characters`,
].filter(Boolean);
if (cuts.length) byId("row-cuts").textContent = `To keep this page small, ${cuts.join(", and ")}. outliers.csv has everything.`;

table.tHead.append(element("tr", {}, ...fields.map((field) => {
  const button = element("button", { type: "button", title: field.name }, abridged(field.name));
  button.addEventListener("click", () => changeView({ sortBy: field, descending: field === view.sortBy && !view.descending }));
  return (field.heading = element("th", { scope: "col", class: field.numeric && "number" }, button));
})));
byId("row-filter").append(...filters.map(({ key, name }) => new Option(name.length > 130 ? `${name.slice(0, 130)}…` : name, key)));
byId("row-filter").hidden = filters.length < 2;

byId("row-filter").addEventListener("input", ({ target }) => changeView({ filter: filters[target.selectedIndex], limit: FIRST_ROWS }));
byId("row-search").addEventListener("input", ({ target }) => changeView({ query: target.value, limit: FIRST_ROWS }));
byId("row-more").addEventListener("click", () => {
  const next = view.list[view.limit];
  drawRows({ limit: view.limit + MORE_ROWS });
  focusLine(table, next);
});
byId("row-download").addEventListener("click", () => downloadRows(view.list));
offerLink(byId("row-link"), () => ({ ...viewParameters(), show: view.filter?.key }));
