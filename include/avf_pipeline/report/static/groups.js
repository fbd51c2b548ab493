/* Each alarm and pattern: its buttons, and an alarm's example rows beside usual ones. */

const EXAMPLES = 4;
const USUAL_EXAMPLES = 3;

function examplesTable(alarm) {
  const leading = [...data.ids.map((at) => columns[at]), ...alarm.columns];
  const shown = [...new Set([...leading, ...columns.filter((column) => column.role !== "skipped"), ...columns])].filter((column) => column.cells);
  const [odd, usual] = [alarm.examples.slice(0, EXAMPLES), alarm.usual.slice(0, USUAL_EXAMPLES)]
    .map((numbers) => numbers.map((number) => rowsByNumber.get(number)));
  const lines = (list, label, marked) => element("tbody", {}, ...list.map((row) => rowLine(
    row,
    label,
    shown.map((column) => valueCell(row, column, marked.includes(column))),
    () => openRow(row, [...odd, ...usual], (last) => focusLine(alarm.item, last)),
  )));
  const headings = shown.map(({ name, numeric }) => (
    element("th", { scope: "col", class: numeric && "number", title: name }, element("span", {}, abridged(name)))
  ));
  return element("table", { class: "rows" },
    element("thead", {}, element("tr", {}, element("th", { scope: "col" }, "Examples"), ...headings)),
    lines(odd, "In the alarm", alarm.columns),
    lines(usual, "Usual", []));
}

for (const group of groups) {
  const { item } = group;
  const filter = filters.find((each) => each.group === group);
  const showButton = item.querySelector("[data-show]");
  showButton.hidden = !filter;
  showButton.addEventListener("click", () => {
    changeView({ filter, query: "", limit: FIRST_ROWS });
    byId("rows").scrollIntoView();
    byId("row-filter").focus({ preventScroll: true });
  });
  offerLink(item.querySelector("[data-link]"), () => ({ [group.kind]: group.id }));
  item.querySelector(".examples")?.append(examplesTable(group));
}
