/* Unpacks what payload.py wrote. A column that did not fit has no cells, or no levels. */

const data = JSON.parse(byId("data").textContent);
const { hasBaseline } = data;

const unpackLevels = (levels) => levels?.map(([label, usual, today]) => ({ label, usual, today }));
const columns = data.columns.map(([name, role, treatment, shift]) => ({ name, role, treatment, shift }));
for (const [at, levels] of data.levels) columns[at].levels = unpackLevels(levels);

/** A column of numbers may hold a few words. */
const numberIn = (cell) => (cell?.trim() ? Number(cell) : NaN);
const tableColumns = data.cells.map(([at, cells]) => {
  const filled = cells.filter(Boolean);
  const numbers = filled.filter((cell) => !Number.isNaN(numberIn(cell)));
  return Object.assign(columns[at], { cells, numeric: columns[at].role === "number" || 2 * numbers.length >= filled.length });
});

/** The alarms and then the patterns, in the page's order. */
const groups = [...document.querySelectorAll(".group")].map((item, at) => {
  const group = data.groups[at];
  return {
    ...group,
    item,
    key: `${group.kind}:${group.id}`,
    name: [...item.querySelectorAll(":scope > summary :is(.why, small)")].map((part) => part.textContent).filter(Boolean).join(": "),
    columns: group.columns.map((number) => columns[number]),
  };
});

const causes = data.causes.map(([involved, text, segment, count, of]) => {
  const parts = involved.map(([at, label, levels]) => (
    { column: columns[at], label, levels: unpackLevels(data.segmentLevels[levels]) }
  ));
  return { parts, text, segment, count, of };
});

const rows = data.rows.map((row, at) => {
  const its = row.causes.map((number) => causes[number]);
  return {
    ...row,
    at,
    key: `${row.row}-${row.digest}`,
    reason: row.reason || its.map((cause) => cause.text).join(" | "),
    causes: its,
    groups: row.groups.map((number) => groups[number]),
    drivers: new Set(row.common ? [] : its.flatMap((cause) => cause.parts.map((part) => part.column))),
  };
});
const rowsByNumber = new Map(rows.map((row) => [row.row, row]));

const scores = rows.map((row) => row.score ?? 0);
const decimals = scores.every(Number.isInteger) ? 0 : Math.max(...scores.map(Math.abs)) < 100 ? 3 : 1;
const scoreFormat = new Intl.NumberFormat("en-US", { minimumFractionDigits: decimals, maximumFractionDigits: decimals });
const scoreText = (row) => (row.score === null ? "" : scoreFormat.format(row.score));
