"""What the user is told about the reading, and the doubts that stop it."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from avf.counting.roles import names_things
from avf.errors import DataError
from avf.results import MASK
from avf.table.values import counted
from avf_pipeline.outcome import InputFile
from avf_pipeline.settings.read import ReadSettings
from avf_pipeline.sources.files.cells.decide import Reading
from avf_pipeline.sources.files.cells.evidence import Seen, TypeCounts
from avf_pipeline.sources.files.names import listed
from avf_pipeline.sources.files.piece import SpanReport

MOST_OF_A_KIND = 5
RARE_SHARE = 0.001
"""So few cells like 1,234 are reported as strays, where more would stop the reading."""


def file_notices(spans: Sequence[SpanReport]) -> Iterator[str]:
    files: dict[str, dict[str, None]] = defaultdict(dict)
    for report in spans:
        for notice in sorted(report.notices):
            files[notice][report.span.name] = None
    for notice, (first, *others) in list(files.items())[: 4 * MOST_OF_A_KIND]:
        yield f"{first}{f' and {len(others):,} more' if others else ''}: {notice}."


@dataclass(frozen=True)
class Columns:
    evidence: Mapping[str, TypeCounts]
    readings: Mapping[str, Reading]
    settings: ReadSettings
    sensitive: Sequence[str] = ()
    inputs: Sequence[InputFile] = ()

    def check_settled(self) -> None:
        for name, reading in self.readings.items():
            evidence = self.evidence[name]
            if reading.kind == "date" and reading.day_first is None and evidence[Seen.EITHER_ORDER]:
                raise DataError(
                    f"{self._example(name, Seen.EITHER_ORDER)} could have the day or the month"
                    " first. Set date_format (--date-format) to %d/%m/%Y or %m/%d/%Y"
                )
            if reading.kind != "number" or reading.decimal is not None:
                continue
            for seen in (Seen.EITHER_COMMA, Seen.EITHER_POINT):
                is_rare = (
                    evidence[seen] <= RARE_SHARE * evidence.filled and seen == Seen.EITHER_COMMA
                )
                if evidence[seen] and not is_rare:
                    raise DataError(
                        f"{self._example(name, seen)} could be a fraction or thousands."
                        " Set decimal (--decimal) to the decimal mark, '.' or ','"
                    )

    def notices(self, strays: Mapping[str, int]) -> Iterator[str]:
        for name, count in list(strays.items())[:MOST_OF_A_KIND]:
            examples = self.evidence[name].examples
            causes = (Seen.WORD, Seen.PAST_MIDNIGHT, Seen.HUGE, Seen.EITHER_COMMA)
            kinds = [seen for seen in causes if seen in examples]
            is_shown = kinds and name not in self.sensitive
            first = f" The first: {self._example(name, kinds[0])}." if is_shown else ""
            yield f"{name}: {counted(count, 'cell')} held no {self.readings[name].kind}.{first}"
        if rest := list(strays)[MOST_OF_A_KIND:]:
            yield f"Cells that could not be read are also in {listed(rest)}."
        columns: dict[str, list[str]] = defaultdict(list)
        for name, reading in self.readings.items():
            for notice in self._choices(name, reading, self.evidence[name]):
                columns[notice].append(name)
        if absent := [name for name in self.settings.types if name not in self.readings]:
            columns["The types setting names {}, which the files do not have."] = absent
        yield from (notice.replace("{}", listed(names)) for notice, names in columns.items())

    def _choices(self, name: str, reading: Reading, evidence: TypeCounts) -> Iterator[str]:
        for marker in sorted(reading.missing):
            yield f"Read {marker} as missing in {{}}, as it is among the table's numbers or dates."
        if reading.kind == "duration":
            yield "Read {} as durations, in seconds (the types setting says otherwise)."
        elif reading.kind == "number":
            if evidence[Seen.POWER]:
                yield "Read cells like 1E2 as numbers in {} (the types setting says otherwise)."
            if evidence.units:
                yield f"Read {{}} as numbers, without the {' '.join(sorted(evidence.units))} sign."
            is_usual = reading.decimal != "," and not evidence[Seen.EITHER_COMMA]
            if reading.decimal and not is_usual and not self.settings.decimal:
                mark = "comma" if reading.decimal == "," else "point"
                yield f"Read {{}} with a decimal {mark} (the decimal setting says otherwise)."
        elif reading.kind == "date":
            if reading.day_first is not None and not self.settings.date_format:
                first = "day" if reading.day_first else "month"
                yield f"Read {{}} with the {first} first (the date_format setting says otherwise)."
            if evidence.zones and evidence[Seen.NAIVE]:
                yield "Times without a zone were taken as UTC in {}, where others have one."
        elif reading.kind == "text" and name not in self.settings.types:
            values = evidence[Seen.NUMBER] - evidence[Seen.HUGE] + evidence[Seen.DATE]
            is_codes = evidence[Seen.CODE] > RARE_SHARE * evidence.filled or names_things(name)
            if 2 * values > evidence.filled and not is_codes:
                yield (
                    "Read {} as text, though most cells are numbers or dates"
                    " (the missing and types settings say otherwise)."
                )

    def _example(self, name: str, seen: Seen) -> str:
        row, text = self.evidence[name].examples[seen]
        shown = MASK if name in self.sensitive else repr(text)
        if not self.inputs:
            return f"{shown} in column {name}"
        file = self.inputs[bisect_right([file.first_row for file in self.inputs], row) - 1]
        return f"{file.name}, row {row - file.first_row + 1:,}: {shown} in column {name}"
