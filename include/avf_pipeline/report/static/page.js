/* What every report does, scored or not. */

document.addEventListener("click", async ({ target }) => {
  if (!target.matches("[data-copy]")) return;
  const snippet = target.previousElementSibling;
  getSelection().selectAllChildren(snippet);
  // Pages served over plain HTTP have no clipboard; the text is then left selected.
  await navigator.clipboard?.writeText(snippet.textContent).then(() => { target.textContent = "Copied"; }, () => {});
});

const openedForPrint = [];
addEventListener("beforeprint", () => {
  openedForPrint.push(...document.querySelectorAll(":is(.warnings, #method) details:not([open])"));
  for (const details of openedForPrint) details.open = true;
});
addEventListener("afterprint", () => {
  for (const details of openedForPrint.splice(0)) details.open = false;
});
