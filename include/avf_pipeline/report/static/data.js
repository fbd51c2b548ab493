/* Unpacks what payload.py wrote. A column that did not fit has no cells, or no levels. */

const data = JSON.parse(byId("data").textContent);

const columns = data.columns.map(([name, role, treatment, shift]) => ({ name, role, treatment, shift }));
for (const [at, levels] of data.levels) {
  columns[at].levels = levels.map(([label, usual, today]) => ({ label, usual, today }));
}
const tableColumns = data.cells.map(([at, cells]) => Object.assign(columns[at], { cells }));

const causes = data.causes.map(([involved, text, labels, count, of]) => (
  { columns: involved.map((at) => columns[at]), text, labels, count, of }
));
const rows = data.rows.map((row, at) => {
  const own = row.causes.map((number) => causes[number]);
  const reason = row.reason || own.map((cause) => cause.text).join("\n");
  return { ...row, at, reason, causes: own, drivers: new Set(own.flatMap((cause) => cause.columns)) };
});

const scores = rows.map((row) => row.score ?? 0);
const decimals = scores.every(Number.isInteger) ? 0 : Math.max(...scores.map(Math.abs)) < 100 ? 3 : 1;
const scoreFormat = new Intl.NumberFormat("en-US", { minimumFractionDigits: decimals, maximumFractionDigits: decimals });
const scoreText = (row) => (row.score === null ? "" : scoreFormat.format(row.score));

const patterns = [...document.querySelectorAll(".pattern")].map((item) => ({
  reason: item.querySelector(".why").textContent,
  rows: item.querySelector(".count").textContent,
}));

/** False where the data is its own baseline, and two bars would say the same. */
const hasBaseline = columns.some(({ levels }) => levels?.some((level) => level.usual !== level.today));
