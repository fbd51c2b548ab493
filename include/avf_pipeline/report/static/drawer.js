/* One row, opened: where it came from, each cause against its column, and all its values. */

const drawer = byId("drawer");
const opened = { list: [], at: 0 };

function openRow(list, at) {
  if (!list[at]) return;
  Object.assign(opened, { list, at });
  const row = list[at];
  byId("drawer-title").textContent = row.rank ? `Rank ${row.rank}` : "Example of a pattern";
  byId("drawer-body").replaceChildren(origin(row), ...row.causes.map(causeSection), values(row));
  if (!drawer.open) drawer.showModal();
  drawer.scrollTop = 0;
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
    ["Score", scoreText(row) + (row.common ? ", among the most ordinary" : "")],
    ["Source", row.source && `data row ${thousands(position)} of ${data.files[file]}`],
    ["avf_row", String(row.row)],
    ["Reason", !row.causes.length && row.reason],
    ...row.patterns.map((number) => ["Pattern", patterns[number].reason]),
  ]);
}

function causeSection(cause) {
  const charted = cause.columns.filter((column) => column.role !== "skipped");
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

drawer.addEventListener("click", ({ target }) => {
  if (target === drawer || "close" in target.dataset) drawer.close();
  if (target.dataset.step) openRow(opened.list, opened.at + Number(target.dataset.step));
});
drawer.addEventListener("keydown", ({ key }) => {
  const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
  if (step) openRow(opened.list, opened.at + step);
});
