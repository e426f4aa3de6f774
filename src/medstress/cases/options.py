"""A row's options: a list, an object keyed by letter, or a column for each."""

import ast
import json
import re
import warnings
from collections.abc import Sequence
from typing import Any

from medstress.cases.case import LETTERS
from medstress.cases.columns import names
from medstress.files.headers import header_key, shown
from medstress.files.table import InputRow, InputTable, as_text

_LABEL = re.compile(r"\(?([A-Za-z])[.):]\s+(?=\S)")
_LONGEST_LIST = 100_000
_MEND = 'Write them as ["first", "second"], one a line, or in columns A, B, ...'


def option_columns(table: InputTable, given: Sequence[str]) -> list[str]:
    if given:
        return [table.require(name, "--option-column") for name in given]
    if single := table.find(*names("options")):
        return [single]
    by_key = {header_key(column): column for column in table.columns}
    for prefix in names("option_prefixes"):
        for labels in (LETTERS.lower(), range(26), range(1, 27)):
            keys = [f"{prefix}{label}" for label in labels]
            present = [at for at, key in enumerate(keys) if key in by_key]
            run = next((at for at, key in enumerate(keys) if key not in by_key), len(keys))
            if run in present or (run + 1 in present and run > 0):
                raise table.error(
                    table.records[0],
                    f"there is an option column {shown(by_key[keys[run + 1]])}, but not the one "
                    "before it. Add it, or name the columns with --option-column.",
                )
            if run > 1 and (prefix or isinstance(labels, str)):
                return [by_key[key] for key in keys[:run]]
    return []


def read_options(table: InputTable, record: InputRow, columns: Sequence[str]) -> tuple[str, ...]:
    try:
        if len(columns) == 1:
            options = _from_cell(record.values.get(columns[0]))
        else:
            options = [record.text(column) for column in columns]
    except ValueError as error:
        raise table.error(record, f"the options cannot be read: {error}. {_MEND}") from None
    while options and not options[-1]:
        options.pop()
    if len(options) == 1 or len(options) > len(LETTERS):
        raise table.error(record, f"{len(options)} option(s), where 2 to 26 are needed. {_MEND}")
    if "" in options:
        raise table.error(
            record, f"option {LETTERS[options.index('')]} is empty, but a later one is not."
        )
    return tuple(_without_labels(options))


def _from_cell(cell: Any) -> list[str]:
    if isinstance(cell, str):
        cell = _parse(cell)
    if not cell:
        return []
    if isinstance(cell, list) and all(isinstance(item, dict) for item in cell):
        cell = _keyed([_labelled(item) for item in cell])
    elif isinstance(cell, dict) and {"label", "text"} <= cell.keys():
        cell = _keyed(list(zip(cell["label"], cell["text"], strict=True)))
    elif isinstance(cell, dict):
        cell = _keyed(list(cell.items()))
    if not isinstance(cell, list | tuple) or any(isinstance(item, list | dict) for item in cell):
        raise ValueError("they are not a list of texts")
    return [as_text(item) for item in cell]


def _labelled(item: dict[str, Any]) -> tuple[Any, Any]:
    for label, text in (("key", "value"), ("label", "text"), ("letter", "text")):
        if label in item and text in item:
            return item[label], item[text]
    raise ValueError("an option is an object without a key and a value")


def _keyed(pairs: list[tuple[Any, Any]]) -> list[Any]:
    by_label = {header_key(str(label)): text for label, text in pairs}
    for labels in (LETTERS.lower(), range(26), range(1, 27)):
        keys = [str(label) for label in labels][: len(pairs)]
        if set(keys) == by_label.keys():
            return [by_label[key] for key in keys]
    raise ValueError("their keys are not A, B, C, ... without a gap")


def written_list(cell: str) -> Any:
    """A list or an object in JSON's, Python's or NumPy's spelling. None for any other text."""
    if cell[:1] + cell[-1:] in ("[]", "{}") and len(cell) < _LONGEST_LIST:
        try:
            return json.loads(cell, parse_float=str)
        except (ValueError, RecursionError):
            pass
        # NumPy prints no commas, and Python would join the texts into one.
        spaced = re.sub(r"""(?<=['"])\s+(?=['"])""", ", ", cell)
        for source in (cell, spaced):
            try:
                with warnings.catch_warnings():
                    warnings.simplefilter("ignore")
                    value = ast.literal_eval(source)
            except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                continue
            if isinstance(value, list | dict) and (len(value) > 1 or source == spaced):
                return value
    return None


def _parse(cell: str) -> Any:
    if (value := written_list(cell)) is not None:
        return value
    for separator in ("\n", "|"):
        if separator in cell:
            return [part for part in cell.split(separator) if part.strip()]
    labelled = re.split(r"[;,]?\s(?=\(?[B-Z][.)]\s)", cell)
    if len(labelled) > 1 and _without_labels(labelled) != labelled:
        return labelled
    return cell.split(";")


def _without_labels(options: list[str], *, again: bool = True) -> list[str]:
    """`A. Aspirin` loses its letter only if all options have theirs: `B. cereus` is a name."""
    labels = [_LABEL.match(option) for option in options]
    found = [label for label in labels if label]
    if not found or [label[1].upper() for label in found] != list(LETTERS[: len(options)]):
        return options
    bare = [option[label.end() :] for option, label in zip(options, found, strict=True)]
    # An export may have put its own letters before those that the options already had.
    return _without_labels(bare, again=False) if again else bare
