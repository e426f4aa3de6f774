"""The run file: append-only, with one writer. Trials point at calls, and calls keep raw replies."""

import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple

import orjson

from medstress.cases.case import Case
from medstress.edits.variant import Variant
from medstress.errors import InputError, StoreError
from medstress.models.chat import Message, Reply, whole
from medstress.store import codec, schema
from medstress.store.folder import RUN_FILE
from medstress.store.trial import Role, Skipped


class Place(NamedTuple):
    """Where a trial stands in the audit. No two trials share one."""

    model: str
    case: str
    probe: str
    task: str
    variant: str
    step: str
    sample: int = 0
    role: Role = "subject"
    retest: int = 0


@dataclass(frozen=True, slots=True)
class StoredTrial:
    id: int
    place: Place
    variant: Variant
    reply: Reply


NEVER_MADE = Reply(stop="error", error="the call was never made")

_PLACE = "model, case_id, probe, task, variant, step, sample, role, retest"
# A failed call is asked again on resume and a finished one never is, so the newest call counts.
_JOINED = "trials t LEFT JOIN calls c ON c.id = (SELECT max(id) FROM calls WHERE key = t.call_key)"
_TRIALS = f"SELECT t.id, {_PLACE}, edit, stop, reply FROM {_JOINED}"
_UNANSWERED = "coalesce(stop, 'error') = 'error'"
_ADD_TRIAL = (
    f"INSERT OR IGNORE INTO trials ({_PLACE}, edit, call_key) VALUES ({', '.join('?' * 11)})"
)
_ADD_CALL = "INSERT INTO calls (key, body, messages, stop, reply, raw) VALUES (?, ?, ?, ?, ?, ?)"


class RunFile:
    def __init__(self, db: sqlite3.Connection, path: Path) -> None:
        self._db = db
        self.path = path
        self._cases: dict[str, Case] | None = None

    def set_fact(self, name: str, value: object) -> None:
        """Record something about the run. The newest value of a name counts."""
        text = codec.encode(value)
        if orjson.loads(text) != self.fact(name):
            self._db.execute("INSERT INTO facts (name, value) VALUES (?, ?)", (name, text))
            self.commit()

    def fact(self, name: str) -> Any:
        query = "SELECT value FROM facts WHERE name = ? ORDER BY id DESC"
        row = self._db.execute(query, (name,)).fetchone()
        return orjson.loads(row[0]) if row else None

    def add_cases(self, cases: Iterable[Case]) -> None:
        rows = ((case.id, codec.encode_case(case)) for case in cases)
        self._db.executemany("INSERT OR IGNORE INTO cases VALUES (?, ?)", rows)
        self._db.commit()
        self._cases = None

    def cases(self) -> Mapping[str, Case]:
        if self._cases is None:
            rows = self._db.execute("SELECT id, fields FROM cases ORDER BY rowid")
            self._cases = {name: codec.decode_case(fields) for name, fields in rows}
        return self._cases

    def cases_of(self, probe: str) -> list[str]:
        """The ids of the cases that a probe asked about."""
        query = "SELECT DISTINCT case_id FROM trials WHERE probe = ? ORDER BY case_id"
        return [name for (name,) in self._db.execute(query, (probe,))]

    def add_call(
        self,
        key: bytes,
        body: str,
        reply: Reply,
        messages: Sequence[Message] | None = None,
    ) -> None:
        """After `commit`, the call outlives a killed process."""
        own = None if messages is None else codec.encode(messages)
        self._db.execute(
            _ADD_CALL,
            (key, body, own, reply.stop, codec.encode_reply(reply), whole(reply.raw)),
        )

    def finished_call(self, key: bytes) -> Reply | None:
        query = "SELECT stop, reply FROM calls WHERE key = ? AND stop != 'error'"
        row = self._db.execute(query, (key,)).fetchone()
        return codec.decode_reply(*row) if row else None

    def newest_call(self, key: bytes) -> Reply:
        """Finished or failed."""
        query = "SELECT stop, reply FROM calls WHERE key = ? ORDER BY id DESC"
        row = self._db.execute(query, (key,)).fetchone()
        return codec.decode_reply(*row) if row else NEVER_MADE

    def clear_trials(self) -> None:
        """Make room for recorded replies to be stored again. A reader's calls stay."""
        self._db.execute("DELETE FROM calls WHERE key IN (SELECT call_key FROM trials)")
        for table in ("trials", "skips", "cases"):
            self._db.execute(f"DELETE FROM {table}")
        self._db.commit()
        self._cases = None

    def count_calls(self) -> int:
        """Those that finished."""
        query = "SELECT count(*) FROM calls WHERE stop != 'error'"
        return int(self._db.execute(query).fetchone()[0])

    def add_trial(self, place: Place, variant: Variant, original: Case, key: bytes) -> None:
        self._db.execute(_ADD_TRIAL, (*place, codec.encode_variant(variant, original), key))

    def has_trial(self, place: Place) -> bool:
        query = f"SELECT 1 FROM trials WHERE ({_PLACE}) = (?, ?, ?, ?, ?, ?, ?, ?, ?)"
        return self._db.execute(query, place).fetchone() is not None

    def answered_at(self, place: Place) -> StoredTrial | None:
        """The trial that counts at this place, if its call finished."""
        query = f"{_TRIALS} WHERE ({_PLACE}) = (?, ?, ?, ?, ?, ?, ?, ?, ?) ORDER BY t.id DESC"
        row = self._db.execute(query, place).fetchone()
        return self._stored(row) if row and row[11] not in (None, "error") else None

    def unanswered(self) -> set[Place]:
        """The places whose newest trial has a call that failed or was never made."""
        newest = f"SELECT max(id) FROM trials GROUP BY {_PLACE}"
        query = f"SELECT {_PLACE} FROM {_JOINED} WHERE t.id IN ({newest}) AND {_UNANSWERED}"
        return {Place(*row) for row in self._db.execute(query)}

    def drop_trials(self, places: Iterable[Place]) -> None:
        query = f"DELETE FROM trials WHERE ({_PLACE}) = (?, ?, ?, ?, ?, ?, ?, ?, ?)"
        self._db.executemany(query, places)

    def drop_dialogue(self, place: Place) -> None:
        """Every trial of this place's variant. Their calls stay."""
        query = (
            "DELETE FROM trials WHERE (model, case_id, probe, variant, sample) = (?, ?, ?, ?, ?)"
        )
        self._db.execute(query, (place.model, place.case, place.probe, place.variant, place.sample))

    def add_skip(self, skip: Skipped) -> None:
        self._db.execute(
            "INSERT OR IGNORE INTO skips VALUES (?, ?, ?, ?, ?, ?)",
            (skip.model, skip.case, skip.probe, skip.variant, skip.reason, skip.rejected),
        )

    def commit(self) -> None:
        self._db.commit()

    def skips(self, model: str) -> list[Skipped]:
        query = "SELECT * FROM skips WHERE model = ? ORDER BY case_id, probe, variant"
        return [
            Skipped(model, case, probe, variant, reason, bool(rejected))
            for _, case, probe, variant, reason, rejected in self._db.execute(query, (model,))
        ]

    def trials(self, model: str) -> Iterator[StoredTrial]:
        """One model's trials, case by case. Where a place was asked anew, the newest counts."""
        query = f"{_TRIALS} WHERE model = ? ORDER BY {_PLACE}"
        place_of = itemgetter(slice(1, 10))
        for _, rows in groupby(self._db.execute(query, (model,)), place_of):
            yield self._stored(max(rows, key=itemgetter(0)))

    def trial(self, trial_id: int) -> StoredTrial:
        query = f"{_TRIALS} WHERE t.id = ?"
        return self._stored(self._db.execute(query, (trial_id,)).fetchone())

    def messages(self, trial_id: int) -> list[Message]:
        query = f"SELECT messages, body FROM {_JOINED} WHERE t.id = ?"
        messages, body = self._db.execute(query, (trial_id,)).fetchone()
        found = orjson.loads(messages) if messages else orjson.loads(body or "{}").get("messages")
        return list(found or ())

    def _stored(self, row: Sequence[Any]) -> StoredTrial:
        place = Place(*row[1:10])
        variant = codec.decode_variant(place.variant, row[10], self.cases()[place.case])
        reply = codec.decode_reply(row[11], row[12]) if row[11] else NEVER_MADE
        return StoredTrial(row[0], place, variant, reply)


@contextmanager
def open_run(folder: Path, *, write: bool = False) -> Iterator[RunFile]:
    """A writer must hold the folder's lock. Any trouble with the file becomes a `StoreError`."""
    path = folder / RUN_FILE
    if not write and not path.is_file():
        raise InputError(f"{folder} holds no {RUN_FILE}. Name the --out folder of a finished run.")
    try:
        db = _writer(path) if write else _reader(path)
        run = RunFile(db, path)
        try:
            yield run
            run.commit()
        finally:
            with suppress(sqlite3.Error):
                run.commit()
                if write:
                    # One self-contained file, which also opens from read-only media.
                    db.execute("PRAGMA journal_mode = DELETE")
            db.close()
    except sqlite3.Error as error:
        raise _explained(error, path) from error


def _writer(path: Path) -> sqlite3.Connection:
    try:
        if not path.exists():
            path.touch(mode=0o600)
    except OSError as error:
        raise StoreError(f"{path} cannot be written: {error.strerror}.") from error
    db = sqlite3.connect(path, timeout=2, check_same_thread=False)
    try:
        schema.migrate(db, path)
        if (problem := db.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
            raise sqlite3.DatabaseError(problem.splitlines()[-1])
        db.execute("PRAGMA journal_mode = WAL")
        db.execute("PRAGMA synchronous = NORMAL")
        db.execute("PRAGMA wal_autocheckpoint = 8000")
        db.execute("PRAGMA cache_size = -16000")
    except BaseException:
        db.close()
        raise
    return db


def _reader(path: Path) -> sqlite3.Connection:
    db = sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True, check_same_thread=False)
    try:
        if not schema.pending(db, path):
            return db
        # An older format is brought up to date in a temporary copy, and the file stays as it is.
        copy = sqlite3.connect("", check_same_thread=False)
        db.backup(copy)
        schema.migrate(copy, path)
    except BaseException:
        db.close()
        raise
    db.close()
    return copy


def _explained(error: sqlite3.Error, path: Path) -> StoreError:
    if isinstance(error, sqlite3.OperationalError) and "no such" not in str(error):
        return StoreError(
            f"{path} cannot be used: {error}. If the disk is full, free some space. Finished "
            "calls are kept, and the same command resumes."
        )
    return StoreError(
        f"{path} is damaged ({error}). Restore it from a backup, or start again with another --out."
    )
