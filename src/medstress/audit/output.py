"""Results to and from an audit's folder."""

import os
from os import PathLike
from pathlib import Path

import orjson

from medstress.errors import InputError, StoreError
from medstress.findings.results import FORMAT, Results
from medstress.report.html import render_html
from medstress.store.folder import REPORT_FILE, RESULTS_FILE, make_folder, write_private


def write(results: Results, out: str | PathLike[str]) -> None:
    folder = Path(out)
    make_folder(folder)
    options = orjson.OPT_INDENT_2 | orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_APPEND_NEWLINE
    write_private(folder / RESULTS_FILE, orjson.dumps(results, default=dict, option=options))
    write_private(folder / REPORT_FILE, render_html(results, os.fspath(out)))


def load(out: str | PathLike[str]) -> Results:
    """The results that a folder holds, as they were last written."""
    from pydantic import TypeAdapter

    path = Path(out) / RESULTS_FILE
    try:
        values = orjson.loads(path.read_bytes())
        if isinstance(values, dict) and values.get("format", FORMAT) > FORMAT:
            raise StoreError(f"{path} is from a newer version of medstress. Upgrade to open it.")
        return TypeAdapter(Results).validate_python(values)
    except OSError as error:
        raise InputError(
            f"{path} cannot be read: {error.strerror}. Name the --out folder of an audit."
        ) from error
    except (ValueError, TypeError) as error:
        raise StoreError(f"{path} is damaged, or is not a medstress results file.") from error
