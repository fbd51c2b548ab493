const byId = (id) => document.getElementById(id);
const thousands = (number) => number.toLocaleString("en-US");
const counted = (number, noun = "row") => `${thousands(number)} ${noun}${number === 1 ? "" : "s"}`;

/** Children are appended as nodes or as text, never parsed as HTML. */
function element(tag, attributes, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (value) node.setAttribute(name, value);
  }
  node.append(...children.filter(Boolean));
  return node;
}

/** Rounds as `share_text` does, so that a table agrees with the sentences. */
function percent(share) {
  if (share > 0 && share < 0.001) return "<0.1%";
  if (share > 0.999 && share < 1) return ">99.9%";
  return `${(100 * share).toFixed((share > 0 && share < 0.0095) || (share > 0.99 && share < 1) ? 1 : 0)}%`;
}

const abridged = (name) => (name.length > 60 ? `${name.slice(0, 24)}…${name.slice(-35)}` : name);

/** For searching: "Zürich" and "zurich" are the same. */
function withoutAccents(text) {
  const letters = { ø: "o", ł: "l", đ: "d", ı: "i", ß: "ss", æ: "ae", œ: "oe" };
  return text.normalize("NFKD").toLowerCase().replace(/\p{M}/gu, "").replace(/[øłđıßæœ]/g, (char) => letters[char]);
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
