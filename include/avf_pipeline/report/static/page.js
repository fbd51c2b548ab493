/* What every report does, scored or not. */

async function copy(text, button) {
  try {
    await navigator.clipboard.writeText(text);
  } catch {
    // Pages served over plain HTTP have no clipboard.
    const field = byId("by-hand").querySelector("pre");
    field.textContent = text;
    byId("by-hand").showModal();
    getSelection().selectAllChildren(field);
    return;
  }
  button.dataset.label ??= button.textContent;
  button.textContent = "Copied";
  setTimeout(() => { button.textContent = button.dataset.label; }, 2000);
}

function offerLink(button, parameters) {
  button?.addEventListener("click", () => copy(linkTo(parameters()), button));
}

document.addEventListener("click", (event) => {
  const { target } = event;
  if (target.matches("[data-copy]")) copy(target.previousElementSibling.textContent, target);
  if (target.matches("[data-close]")) target.closest("dialog").close();
  if (target.matches("aside a[href^='../index.html']")) target.hash = location.hash;
  // Following a section's link would take the filter out of the address.
  const section = target.matches("a[href^='#']") && byId(target.hash.slice(1));
  if (section) {
    event.preventDefault();
    section.tabIndex = -1;
    section.focus({ preventScroll: true });
    section.scrollIntoView();
  }
});

offerLink(byId("day-link"), () => ({}));
if (location.search.startsWith("?cleaned")) {
  showMessage("The link was to an earlier report of this day, which has been removed. This is the current one.");
}

const openedForPrint = [];
addEventListener("beforeprint", () => {
  openedForPrint.push(...document.querySelectorAll(":is(.warnings, #alarms, #method) details:not([open])"));
  for (const details of openedForPrint) details.open = true;
});
addEventListener("afterprint", () => {
  for (const details of openedForPrint.splice(0)) details.open = false;
});
