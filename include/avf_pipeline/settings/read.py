"""How a source is read: the `read:` key of a data set file, and the flags of the same names."""

import codecs
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

from avf_pipeline.settings.formats import format_named

ColumnType = Literal["text", "number", "date"]
SPACES = " "
DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "space": SPACES, "spaces": SPACES}


class ReadSettings(BaseModel):
    """What is left unset is taken from the files."""

    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)

    format: str | None = Field(None, description="csv, jsonl, parquet, arrow or excel.")
    encoding: str = Field("utf-8", description="Of text files, such as cp1252 or utf-16.")
    delimiter: str | None = Field(None, description="Such as ; or ::, or tab or spaces.")
    quote: str = Field('"', max_length=1, description="The quote character; empty for none.")
    header: bool | None = Field(None, description="Whether the first row names the columns.")
    names: tuple[str, ...] = Field((), description="Column names, for files without a header.")
    skip_rows: int | None = Field(None, ge=0, description="Lines above the table.")
    short_rows: bool | None = Field(
        None, description="Whether a row may leave out its last cells, which are then missing."
    )
    decimal: Literal[".", ","] | None = Field(None, description="The decimal mark in 1,234.")
    date_format: str | None = Field(None, description="How dates are written, such as %d/%m/%Y.")
    missing: tuple[str, ...] = Field((), description="Text that means missing in every column.")
    types: dict[str, ColumnType] = Field({}, description="A column's type: text, number or date.")
    sheet: str | None = Field(None, description="The workbook's sheet to read.")
    records: str | None = Field(
        None, description="The field of a JSON object that holds the rows; '.' for one row."
    )
    max_rejected: float | None = Field(
        None, ge=0, le=1, description="The share of rows that may be set aside; by default 0.01."
    )

    @field_validator("format")
    @classmethod
    def _known_format(cls, name: str | None) -> str | None:
        return None if name is None else format_named(name).name

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str) -> str:
        try:
            "".encode(name)
        except LookupError:
            raise ValueError(f"{name!r} is not an encoding; try utf-8, cp1252 or utf-16") from None
        return codecs.lookup(name).name

    @field_validator("delimiter")
    @classmethod
    def _a_delimiter(cls, delimiter: str | None) -> str | None:
        if delimiter is None:
            return None
        delimiter = DELIMITER_NAMES.get(delimiter, delimiter)
        is_word = len(delimiter) > 1 and delimiter.isalnum()
        if is_word or not 1 <= len(delimiter) <= 4 or set(delimiter) & set('\0\r\n"'):
            raise ValueError("give a character, up to four signs, tab or spaces")
        return delimiter

    @field_validator("quote")
    @classmethod
    def _a_quote(cls, quote: str) -> str:
        if quote not in "\"'`":
            raise ValueError("give \", ' or `, or nothing")
        return quote

    @field_validator("date_format")
    @classmethod
    def _a_date_format(cls, pattern: str | None) -> str | None:
        if pattern is not None and "%y" not in pattern.lower():
            raise ValueError("write it with % codes, such as %d/%m/%Y or %m/%d/%Y")
        return pattern
