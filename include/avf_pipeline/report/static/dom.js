const byId = (id) => document.getElementById(id);
const thousands = (number) => number.toLocaleString("en-US");

/** Children are appended as nodes or as text, never parsed as HTML. */
function element(tag, attributes, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (value) node.setAttribute(name, value);
  }
  node.append(...children.filter(Boolean));
  return node;
}

function percent(share) {
  if (share > 0 && share < 0.001) return "<0.1%";
  if (share > 0.99 && share < 1) return ">99%";
  return `${(100 * share).toFixed(share > 0 && share < 0.0995 ? 1 : 0)}%`;
}

/** A cell, with what would be invisible made visible: often that is why it is rare. */
function shownValue(value) {
  if (value === null) return element("i", {}, "missing");
  if (value === "") return element("i", {}, "empty");
  const escaped = (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return value
    .replace(/^ +| +$/g, (spaces) => "␣".repeat(spaces.length))
    .replace(/\r?\n/g, "↵")
    .replace(/[\p{Cc}\u00a0\u200b\u2028-\u202e\u2066-\u2069\ufeff]/gu, escaped);
}
