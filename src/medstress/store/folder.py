"""An audit's folder: private to its user, and worked on by one process at a time."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from medstress.errors import InputError, StoreError

RUN_FILE = "run.db"
RESULTS_FILE = "results.json"
REPORT_FILE = "report.html"
RATINGS_FILE = "ratings.json"


def make_folder(folder: Path) -> None:
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"The folder {folder} cannot be made: {error.strerror}. Choose another --out."
        ) from error


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """The system frees the lock when its holder dies, so a killed run leaves nothing to clean."""
    make_folder(folder)
    lock = FileLock(folder / ".lock", timeout=0, mode=0o600, thread_local=False)
    try:
        lock.acquire()
    except Timeout:
        raise StoreError(
            f"{folder} is in use by another medstress process. Wait for it to finish, or choose "
            "another --out."
        ) from None
    except OSError as error:
        raise StoreError(f"{folder} cannot be written: {error.strerror}.") from error
    try:
        yield
    finally:
        lock.release()


def write_private(path: Path, content: str | bytes) -> None:
    """Replace the file whole or not at all, readable by its owner alone."""
    data = content.encode("utf-8", "replace") if isinstance(content, str) else content
    partial = path.with_name(f".{path.name}.partial")
    try:
        descriptor = os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600)
        with open(descriptor, "wb") as file:
            file.write(data)
        os.replace(partial, path)
    except OSError as error:
        if partial.is_file():
            partial.unlink()
        raise StoreError(f"{path} cannot be written: {error.strerror}.") from error
