/* A column's distribution, as a table with bars. */

const MOST_VALUES = 14;

function levelLines(levels, series) {
  const totals = series.map((key) => levels.reduce((sum, level) => sum + level[key], 0) || 1);
  return levels.map((level) => ({
    label: level.label,
    counts: series.map((key) => level[key]),
    shares: series.map((key, at) => level[key] / totals[at]),
  }));
}

/** Keeps the row's value and the most common ones, in their order, and adds up the rest. */
function withRareAsOne(lines, marked) {
  const weight = (line) => (line.label === marked ? Infinity : Math.max(...line.shares));
  const rest = lines.toSorted((one, other) => weight(other) - weight(one)).slice(MOST_VALUES - 1);
  if (rest.length < 2) return lines;
  const sums = (key) => rest[0][key].map((_, at) => rest.reduce((sum, line) => sum + line[key][at], 0));
  const others = { label: `${rest.length} rarer values`, counts: sums("counts"), shares: sums("shares") };
  return [...lines.filter((line) => !rest.includes(line)), others];
}

/** With a cause, the row's level is marked, and added if it is too rare to be listed. */
function levelsTable(column, cause) {
  const part = cause?.parts.find((each) => each.column === column);
  const levels = part?.levels ?? column.levels;
  if (!levels?.length) {
    return element("p", { class: "note" }, "Its distribution did not fit this page; summary.json has it.");
  }
  // Of a segment, only the baseline's rows are counted.
  const series = part?.levels ? ["usual"] : hasBaseline ? ["usual", "today"] : ["today"];
  const compared = series.length > 1;
  const marked = part?.label ?? undefined;
  const all = levelLines(levels, series);
  const lines = column.role === "category" ? withRareAsOne(all, marked) : all;
  if (marked !== undefined && !lines.some((line) => line.label === marked)) {
    const counts = cause.parts.length === 1 ? [cause.count] : [];
    lines.push({ label: marked, counts, shares: counts.map((count) => count / (cause.of || 1)) });
  }
  const widest = Math.max(...lines.flatMap((line) => line.shares)) || 1;

  const meter = (share, at) => element("i", {
    class: `meter ${series[at]}`,
    style: `width: ${share ? `max(2px, ${(100 * share) / widest}%)` : 0}`,
  });
  const figures = (line) => {
    const [shares, counts] = [line.shares.map(percent), line.counts.map(thousands)];
    const texts = compared ? [shares[0], shares[1]] : [counts[0], shares[0]];
    return texts.map((text, at) => element("td", { class: "number", title: counts[at] && `${counts[at]} rows` }, text));
  };
  const headings = compared ? ["Baseline", "Now"] : [hasBaseline ? "Baseline" : "Rows", "Share"];

  return element("table", { class: "levels", "aria-label": `Distribution of ${column.name}` },
    element("tr", {},
      element("th", {}, cause && abridged(column.name) + (cause.segment && `, where ${cause.segment}`)),
      element("td", {}),
      ...headings.map((heading) => element("th", { class: "number", scope: "col" }, heading))),
    ...lines.map((line) => element("tr", { class: line.label === marked && "cause" },
      element("th", { scope: "row", title: line.label }, shownValue(line.label)),
      element("td", {}, ...line.shares.map(meter)),
      ...figures(line))));
}
