/* A column's distribution, as a table with bars. */

function levelsTable(column, cause) {
  if (!column.levels?.length) {
    return element("p", { class: "note" }, "Its distribution did not fit this page; summary.json has it.");
  }
  const series = hasBaseline ? ["usual", "today"] : ["today"];
  const total = (key) => column.levels.reduce((sum, level) => sum + level[key], 0) || 1;
  const totals = series.map(total);
  const lines = column.levels.map((level) => ({
    label: level.label,
    counts: series.map((key) => level[key]),
    shares: series.map((key, at) => level[key] / totals[at]),
  }));
  if (cause?.level && !lines.some((line) => line.label === cause.level)) {
    lines.push({ label: cause.level, counts: [cause.count], shares: [cause.count / (cause.of || 1)] });
  }
  const widest = Math.max(...lines.flatMap((line) => line.shares)) || 1;

  const meter = (share, at) => element("div", {
    class: `meter ${series[at]}`,
    style: `width: ${share ? `max(2px, ${(100 * share) / widest}%)` : 0}`,
  });
  const number = (line, at) => at >= line.shares.length
    ? element("td", {})
    : element("td", { class: "number", title: `${thousands(line.counts[at])} rows` }, percent(line.shares[at]));
  const headings = hasBaseline ? ["Usual", "Now"] : ["Rows"];

  return element("table", { class: "levels", "aria-label": `Distribution of ${column.name}` },
    element("tr", {},
      element("th", {}, cause && column.name),
      element("td", {}),
      ...headings.map((heading) => element("th", { class: "number", scope: "col" }, heading))),
    ...lines.map((line) => element("tr", { class: line.label === cause?.level && "cause" },
      element("th", { scope: "row", title: line.label }, shownValue(line.label)),
      element("td", {}, ...line.shares.map(meter)),
      ...series.map((_, at) => number(line, at)))));
}
