/* The part of the address after "#" says what is shown, so that a link or Back brings it back. */

const parametersOf = (url) => new URLSearchParams(new URL(url).hash.slice(1));
const addressed = () => parametersOf(location.href);
const fragment = (parameters) => `#${new URLSearchParams(Object.entries(parameters).filter(([, value]) => value))}`;

/** An empty value removes its key. With `state`, the change is a step that Back undoes. */
function changeAddress(changes, state) {
  const address = fragment({ ...Object.fromEntries(addressed()), ...changes });
  if (state) history.pushState(state, "", address);
  else history.replaceState(history.state, "", address);
}

/** In a store, a link goes through the day's address, which outlives this edition. */
function linkTo(parameters) {
  const inStore = /\/\d{4}-\d\d-\d\d\/[^/]+\/report\.html$/.test(location.pathname) && byId("day-link");
  const page = new URL(inStore ? "../index.html" : location.pathname, location.href);
  return (page.href + fragment(parameters)).replace(/#$/, "");
}

function showMessage(text) {
  const message = byId("message");
  message.append(element("span", {}, `${text} `));
  message.hidden = false;
}
