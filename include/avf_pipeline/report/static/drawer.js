/* One row, opened: where it came from, each cause against its column, and all its values. */

const drawer = byId("drawer");
/** The open row, the rows that ‹ and › step through, and how to focus one of them afterwards. */
const opened = { row: null, list: [], focus: null };

function openRow(row, list, focus) {
  if (!row) return;
  Object.assign(opened, { row, list, focus });
  const isNewStep = !addressed().has("row");
  changeAddress({ row: row.key }, isNewStep && { drawer: true });
  byId("drawer-title").textContent = row.rank ? `Rank ${row.rank}` : "Example row";
  byId("drawer-banners").replaceChildren(...[...document.querySelectorAll("body > aside")].map(bannerCopy));
  byId("drawer-body").replaceChildren(origin(row), ...row.causes.map((cause) => causeSection(cause, row)), values(row));
  drawer.dispatchEvent(new Event("rowchange"));
  if (!drawer.open) {
    drawer.showModal();
    drawer.querySelector("[data-close]").focus();
  }
  drawer.scrollTop = 0;
}

/** The drawer covers the page's banners, so it shows copies. */
function bannerCopy(banner) {
  const copied = banner.cloneNode(true);
  copied.removeAttribute("id");
  return copied;
}

function stepRow(step) {
  openRow(opened.list[opened.list.indexOf(opened.row) + step], opened.list, opened.focus);
}

function facts(entries) {
  const pairs = entries.filter(([, value]) => value).flatMap(([term, value, style]) => (
    [element("dt", {}, term), element("dd", { class: style }, value)]
  ));
  return element("dl", { class: "facts" }, ...pairs);
}

function origin(row) {
  const [file, position] = row.source ?? [];
  return facts([
    ["Score", scoreText(row) + (row.common ? ", among the most usual" : "")],
    ["Source", row.source && `data row ${thousands(position)} of ${data.files[file]}`],
    ["avf_row", String(row.row)],
    ["Reason", !row.causes.length && row.reason],
    ...row.groups.map((group) => [group.kind === "alarm" ? "Alarm" : "Pattern", group.name]),
  ]);
}

/** A chart is left out where it would not show what the row was compared with. */
function causeSection(cause, row) {
  const isByChange = row.rank && !cause.of;
  const fits = ({ column, levels }) => column.role !== "skipped" && !isByChange && (levels?.length || !data.segmented);
  const charted = cause.parts.filter(fits).map((part) => part.column);
  return element("section", {},
    element("h3", {}, cause.text),
    ...charted.map((column) => levelsTable(column, cause)));
}

function values(row) {
  const kept = columns.filter((column) => column.cells);
  const heading = kept.length < columns.length ? `${kept.length} of its ${columns.length} values` : "All its values";
  return element("section", {},
    element("h3", {}, heading),
    facts(kept.map((column) => [column.name, shownValue(column.cells[row.at]), row.drivers.has(column) && "cause"])));
}

/** A table's line that opens its row. `first` is the content of its button. */
function rowLine(row, first, cells, open) {
  const label = row.rank ? `Open rank ${row.rank}` : `Open example row ${row.row}`;
  const line = element("tr", { "data-row": String(row.row) },
    element("td", { class: "number" }, element("button", { type: "button", "aria-label": label }, first)),
    ...cells);
  // Dragging across a cell selects its text, and should not open the row.
  line.addEventListener("click", ({ target }) => {
    if (target.matches("button") || getSelection().isCollapsed) open();
  });
  return line;
}

const focusLine = (table, row) => table.querySelector(`[data-row="${row.row}"] button`)?.focus();

/** Six digits of a fraction are enough for a table. The drawer has them all. */
const brief = (text) => text?.replace(/(\d\.0*\d{6})\d{3,}(?![\de])/g, "$1…") ?? null;

function valueCell(row, column, marked) {
  const styles = [column.numeric && "number", marked && "cause"].filter(Boolean);
  return element("td", { class: styles.join(" ") }, shownValue(brief(column.cells[row.at])));
}

drawer.addEventListener("click", ({ target }) => {
  if (target === drawer) drawer.close();
  if (target.dataset.step) stepRow(Number(target.dataset.step));
});
drawer.addEventListener("keydown", ({ key, altKey, metaKey }) => {
  const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
  if (step && !altKey && !metaKey) stepRow(step);
});
drawer.addEventListener("close", () => {
  if (drawer.open) return;
  opened.focus(opened.row);
  if (!addressed().has("row")) return;
  if (history.state?.drawer) history.back();
  else changeAddress({ row: "" });
});
offerLink(byId("drawer-link"), () => ({ row: opened.row.key }));
