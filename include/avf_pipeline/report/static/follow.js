/* Shows what the address names: on arrival, and after Back or Forward. */

const VIEW_KEYS = ["show", "search", "sort", "order"];

function notFound(what) {
  showMessage(`The linked ${what} is not in this report. The day may have been run again since.`);
}

function followView(wanted) {
  const filter = filters.find(({ key }) => key === wanted.get("show"));
  drawRows({
    filter: filter ?? filters[0],
    query: wanted.get("search") ?? "",
    sortBy: fields.find(({ key }) => key === wanted.get("sort")) ?? fields[0],
    descending: wanted.has("order"),
    limit: FIRST_ROWS,
  });
  if (wanted.has("show") && !filter) notFound("filter");
  else if (VIEW_KEYS.some((key) => wanted.has(key))) byId("rows").scrollIntoView();
}

function followGroup(kind, id) {
  const group = groups.find((each) => each.kind === kind && each.id === id);
  if (!group) return notFound(kind);
  for (let item = group.item; item; item = item.parentElement.closest("details")) item.open = true;
  group.item.querySelector("summary").focus({ preventScroll: true });
  group.item.scrollIntoView({ block: "nearest" });
}

/** A rerun may give a row another number, so it is known by its values. */
function followRow(key) {
  const row = rows.find((each) => each.key === key) ?? rows.find((each) => each.digest === key.split("-")[1]);
  if (row) return openRow(row, view.list.includes(row) ? view.list : [row], focusRanked);
  changeAddress({ row: "" });
  notFound("row");
}

function follow(before) {
  const wanted = addressed();
  const changed = (key) => wanted.get(key) !== before?.get(key);
  if (VIEW_KEYS.some(changed)) followView(wanted);
  for (const kind of ["alarm", "pattern"]) {
    if (wanted.has(kind) && changed(kind)) followGroup(kind, wanted.get(kind));
  }
  if (wanted.has("row")) followRow(wanted.get("row"));
  else drawer.close();
}

addEventListener("hashchange", ({ oldURL }) => follow(parametersOf(oldURL)));
// A link to the alarm that the address already names changes nothing by itself.
for (const link of document.querySelectorAll(".reasons a")) {
  link.addEventListener("click", () => followGroup("alarm", parametersOf(link.href).get("alarm")));
}
follow();
