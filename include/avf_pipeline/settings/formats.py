"""The file formats that `read.format` can name, and how each is recognised."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Format:
    name: str
    module: str
    """Its reader, in `avf_pipeline.sources.files.formats`."""
    suffixes: tuple[str, ...]
    signatures: tuple[bytes, ...] = ()
    """How its files begin."""
    is_text: bool = False
    divisible: bool = True
    """Whether `read` can take a byte range of a file."""


FORMATS = (
    Format("csv", "delimited", ("csv", "tsv", "tab", "psv"), is_text=True),
    Format("jsonl", "json_lines", ("jsonl", "ndjson", "json"), (b"{", b"[{"), is_text=True),
    Format("parquet", "parquet", ("parquet", "parq", "pq"), (b"PAR1",)),
    Format(
        "arrow",
        "arrow",
        ("arrow", "arrows", "feather", "ipc"),
        (b"ARROW1", b"\xff\xff\xff\xff"),
        divisible=False,
    ),
    Format(
        "excel",
        "excel",
        ("xlsx", "xlsm", "xlsb", "ods"),  # Many a file named .xls is text.
        (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"),
        divisible=False,
    ),
)
NOT_READ = {
    b"SQLite format 3\0": "an SQLite database",
    b"Obj\x01": "an Avro file",
    b"FEA1\0": "a Feather file of version 1",
    b"\x89HDF": "an HDF5 file",
    b"%PDF-": "a PDF file",
}
"""By how they begin, the formats that a refusal can name."""


def format_named(name: str) -> Format:
    for known in FORMATS:
        if name.lower() in (known.name, *known.suffixes):
            return known
    raise ValueError(f"{name!r} is not one of {', '.join(known.name for known in FORMATS)}")


def format_of(name: str, start: bytes) -> Format:
    """A binary signature outranks the suffix, which outranks the look of text. CSV is the rest."""
    suffixes = name.lower().rpartition("/")[2].split(".")[1:][-2:]
    signed = [known for known in FORMATS if start.startswith(known.signatures)]
    named = [
        known for suffix in reversed(suffixes) for known in FORMATS if suffix in known.suffixes
    ]
    binary = [known for known in signed if not known.is_text and b"\0" in start]
    return next(iter(binary + named + signed), FORMATS[0])
