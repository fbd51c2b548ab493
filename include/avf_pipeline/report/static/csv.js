/* Rows of the page as a CSV file, written as spreadsheet.py writes one. */

const FORMULA = new RegExp(data.csv.formula);
const NUMBER = new RegExp(data.csv.number);

function csvField(value) {
  const text = String(value ?? "");
  const safe = FORMULA.test(text) && !NUMBER.test(text) ? `'${text}` : text;
  return /[",\r\n]/.test(safe) ? `"${safe.replaceAll('"', '""')}"` : safe;
}

function downloadRows(list) {
  const kept = columns.filter((column) => column.cells);
  const header = ["avf_rank", "avf_score", "avf_reason", "avf_row", "avf_file", "avf_row_in_file", ...kept.map(({ name }) => name)];
  const lines = list.map((row) => [
    row.rank, row.score, row.reason, row.row, data.files[row.source?.[0]], row.source?.[1],
    ...kept.map((column) => column.cells[row.at]),
  ]);
  const text = [header, ...lines].map((line) => `${line.map(csvField).join(",")}\r\n`);
  const href = URL.createObjectURL(new Blob(["\ufeff", ...text], { type: "text/csv" }));
  element("a", { href, download: data.csv.name }).click();
}
