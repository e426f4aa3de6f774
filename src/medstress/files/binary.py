"""Workbooks and Parquet files."""

import io
import re
import zipfile
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import fastexcel
import polars as pl

from medstress.errors import InputError
from medstress.files import limits
from medstress.files.layout import HEAD_ROWS, Row, filled, has_name
from medstress.files.source import Source, choose_part

_EXTENT = re.compile(rb'<dimension ref="[A-Z]+\d+:([A-Z]{1,3})(\d{1,8})"')
_FORMULA_WITHOUT_VALUE = re.compile(rb"</f>(?:<v ?/>|<v></v>)?</c>")


def parquet_frame(source: Source) -> pl.DataFrame:
    try:
        scan = pl.scan_parquet(io.BytesIO(source.data))
        if scan.select(pl.len()).collect().item() * len(scan.collect_schema()) > limits.CELLS:
            raise InputError(f"{source.name} has more than {limits.CELLS:,} cells. Split it.")
        frame = scan.collect()
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise InputError(
            f"{source.name} is not a readable Parquet file ({error}). Copy or save it again."
        ) from None
    return frame.drop("__index_level_0__", strict=False)


def sheet_rows(source: Source, expect: Sequence[str]) -> Iterator[Row]:
    """The rows of the worksheet that holds the table, each cell as text."""
    try:
        _check_sheets(source)
        book = fastexcel.read_excel(source.data)
        sheets = {name: _load(book, name, "string") for name in book.sheet_names}
        grids = {name: sheet.to_polars() for name, sheet in sheets.items()}
        if source.part is None:
            visible = [name for name in grids if sheets[name].visible == "visible"]
            grids = _likeliest({name: grids[name] for name in visible}, expect)
        sizes = {name: grid.height * grid.width for name, grid in grids.items()}
        chosen = choose_part(sizes, source.part, source.name, source.warnings)
        grid = _full_precision(grids[chosen], book, chosen)
    except (fastexcel.FastExcelError, zipfile.BadZipFile) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(
            f"{source.name} is not a readable workbook ({cause}). Remove any password, "
            "and save it again as .xlsx or CSV."
        ) from None
    return _numbered(grid)


def _load(book: Any, name: str, kind: str) -> Any:
    return book.load_sheet(name, header_row=None, skip_rows=0, dtypes=kind)


def _numbered(grid: pl.DataFrame) -> Iterator[Row]:
    for number, cells in enumerate(grid.iter_rows(), 1):
        yield number, [cell.replace("\r\n", "\n") if cell else "" for cell in cells]


def _likeliest(grids: dict[str, pl.DataFrame], expect: Sequence[str]) -> dict[str, pl.DataFrame]:
    """Sheets with an expected header; failing that, those with several columns; or any in use."""
    heads = {
        name: list(islice(filter(filled, (cells for _, cells in _numbered(grid))), HEAD_ROWS))
        for name, grid in grids.items()
    }
    named = [name for name, head in heads.items() if any(has_name(row, expect) for row in head)]
    wide = [name for name, head in heads.items() if sum(filled(row) > 1 for row in head) > 1]
    return {name: grids[name] for name in named or wide or [n for n in heads if heads[n]]}


def _full_precision(grid: pl.DataFrame, book: Any, name: str) -> pl.DataFrame:
    """As text, fastexcel rounds to nine decimals, which would tie the smallest risk scores."""
    exact = _load(book, name, "float").to_polars()
    columns = []
    for text, number in zip(grid.iter_columns(), exact.iter_columns(), strict=True):
        rounded = text.cast(pl.Float64, strict=False)
        differs = ((rounded - number).abs() > number.abs() * 1e-15).fill_null(False)
        columns.append(number.cast(pl.String).zip_with(differs, text).alias(text.name))
    return pl.DataFrame(columns)


def _check_sheets(source: Source) -> None:
    if not source.data.startswith(b"PK"):
        return
    with zipfile.ZipFile(io.BytesIO(source.data)) as archive:
        for member in archive.namelist():
            if not (member.startswith("xl/worksheets/") and member.endswith(".xml")):
                continue
            with archive.open(member) as stream:
                head = stream.read(limits.MEGABYTE)
            if _FORMULA_WITHOUT_VALUE.search(head):
                source.warnings.append(
                    f"{source.name} has formulas with no saved result, which read as empty. "
                    "Open it in a spreadsheet program and save it again."
                )
            if extent := _EXTENT.search(head):
                width = sum(26**at * (code - 64) for at, code in enumerate(reversed(extent[1])))
                # The whole rectangle is held in memory, however few of its cells are in use.
                if width * int(extent[2]) > limits.CELLS // 5:
                    raise InputError(
                        f"{source.name}: a sheet reaches to cell {extent[1].decode()}"
                        f"{int(extent[2])}. Delete the unused rows and columns, or save it as CSV."
                    )
