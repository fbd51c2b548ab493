/* Each column against the baseline, most shifted first, and how each was treated. */

const FIRST_COLUMNS = 6;
const MORE_COLUMNS = 24;
const scoredColumns = [...new Set([...tableColumns, ...columns])].filter((column) => column.role !== "skipped");
if (hasBaseline) scoredColumns.sort((one, other) => other.shift - one.shift);

function columnCard(column) {
  const explanation = "The share of rows that would have to change to match the baseline";
  const shift = hasBaseline && element("small", { title: explanation }, `${percent(column.shift)} shifted`);
  return element("div", { tabindex: "-1" },
    element("h3", {}, column.name, shift),
    element("p", { class: "note" }, column.treatment),
    column.role !== "skipped" && levelsTable(column));
}

function drawColumns(limit) {
  const query = withoutAccents(byId("column-search").value.trim());
  const list = query ? columns.filter((column) => withoutAccents(column.name).includes(query)) : scoredColumns;
  const visible = list.slice(0, limit);
  byId("column-cards").replaceChildren(...visible.map(columnCard));
  const order = hasBaseline ? "most shifted first" : "those that drive the top scores first";
  byId("column-count").textContent = `${visible.length} of ${list.length} ${query ? "matching columns" : `scored columns, ${order}`}.`;
  byId("column-more").hidden = visible.length === list.length;
}

const legend = (style, text) => element("small", {}, element("i", { class: `key ${style}` }), text);
if (hasBaseline) byId("column-keys").append(legend("usual", "baseline"), legend("today", "now"));

byId("column-search").addEventListener("input", () => drawColumns(FIRST_COLUMNS));
byId("column-more").addEventListener("click", () => {
  const cards = byId("column-cards").children;
  const shown = cards.length;
  drawColumns(shown + MORE_COLUMNS);
  cards[shown].focus();
});
drawColumns(FIRST_COLUMNS);

byId("treatments").append(...facts(columns.map((column) => [column.name, column.treatment])).children);
byId("treatment-summary").append(`: ${scoredColumns.length} of ${columns.length} scored`);
