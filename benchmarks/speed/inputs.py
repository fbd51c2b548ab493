"""The files that are timed, each made when first asked for."""

from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from avf_pipeline.cli.generate import generate, write
from benchmarks.tables import SHARED_DATA

REAL_KDDCUP = SHARED_DATA / "large" / "kddcup99_10pct.parquet"


@dataclass(frozen=True)
class Inputs:
    folder: Path
    scratch: Path
    rows: int

    def file(self, shape: str, rows: int | None = None, kind: str = "parquet") -> Path:
        path = self.folder / f"{shape}-{rows or self.rows}.{kind}"
        if not path.exists():
            write(str(path), generate(shape, rows or self.rows, outliers=0))
        return path

    def many_files(self, count: int, rows_each: int) -> Path:
        folder = self.folder / f"files-{count}-{rows_each}"
        if not folder.exists():
            table = pa.concat_tables(generate("payments", count * rows_each, outliers=0))
            for number in range(count):
                piece = table.slice(number * rows_each, rows_each)
                write(str(folder / f"{number:05}.csv"), iter([piece]))
        return folder

    def all_distinct(self, rows: int) -> Path:
        path = self.folder / f"distinct-{rows}.parquet"
        if not path.exists():
            columns = {
                "key": [f"key-{n}" for n in range(rows)],
                "kind": [n % 7 for n in range(rows)],
            }
            pq.write_table(pa.table(columns), path)
        return path

    def generated_sets(self) -> dict[str, Path]:
        return {"42 mixed": self.file("kddcup"), "28 floats": self.file("higgs")}

    def timing_sets(self) -> dict[str, Path]:
        sets = self.generated_sets()
        if REAL_KDDCUP.exists():
            path = self.folder / f"real-kddcup-{self.rows}.parquet"
            if not path.exists():
                table = pq.read_table(REAL_KDDCUP)
                repeated = pa.concat_tables([table] * (self.rows // len(table) + 1))
                pq.write_table(repeated[: self.rows], path)
            sets["KDD Cup 99, repeated"] = path
        return sets
