"""The run file's tables. A change is a new migration at the end of the list, never an edit."""

import sqlite3
from pathlib import Path

from medstress.errors import StoreError

#: "meds", which marks the file as ours.
APPLICATION_ID = 0x6D656473

MIGRATIONS = (
    """
    CREATE TABLE facts (id INTEGER PRIMARY KEY, name TEXT NOT NULL, value TEXT NOT NULL);
    CREATE TABLE cases (id TEXT PRIMARY KEY, fields TEXT NOT NULL);
    CREATE TABLE calls (
        id INTEGER PRIMARY KEY,
        key BLOB NOT NULL,
        body TEXT NOT NULL,
        messages TEXT,  -- null where the body's own `messages` are the same
        stop TEXT NOT NULL,
        reply TEXT NOT NULL,
        raw TEXT NOT NULL
    );
    CREATE INDEX calls_by_key ON calls (key);
    CREATE TABLE trials (
        id INTEGER PRIMARY KEY,
        model TEXT NOT NULL,
        case_id TEXT NOT NULL,
        probe TEXT NOT NULL,
        task TEXT NOT NULL,
        variant TEXT NOT NULL,
        step TEXT NOT NULL,
        sample INTEGER NOT NULL,
        role TEXT NOT NULL,
        retest INTEGER NOT NULL,
        edit TEXT NOT NULL,  -- how the variant differs from its case
        call_key BLOB NOT NULL,
        UNIQUE (model, case_id, probe, task, variant, step, sample, role, retest, call_key)
    );
    CREATE TABLE skips (
        model TEXT NOT NULL,
        case_id TEXT NOT NULL,
        probe TEXT NOT NULL,
        variant TEXT NOT NULL,
        reason TEXT NOT NULL,
        rejected INTEGER NOT NULL,
        UNIQUE (model, case_id, probe, variant)
    );
    """,
)


def pending(db: sqlite3.Connection, path: Path) -> range:
    """The migrations that the file still needs. Refuses a file that is not ours, or is too new."""
    version = db.execute("PRAGMA user_version").fetchone()[0]
    ours = db.execute("PRAGMA application_id").fetchone()[0] == APPLICATION_ID
    if not ours and db.execute("SELECT 1 FROM sqlite_master").fetchone():
        raise StoreError(f"{path} is not a medstress run file. Choose another folder.")
    if version > len(MIGRATIONS):
        raise StoreError(
            f"{path} was written by a newer version of medstress (format {version}; this one "
            f"reads up to {len(MIGRATIONS)}). Upgrade medstress to open it."
        )
    return range(version, len(MIGRATIONS))


def migrate(db: sqlite3.Connection, path: Path) -> None:
    for number in pending(db, path):
        db.executescript(
            f"BEGIN; {MIGRATIONS[number]} PRAGMA application_id = {APPLICATION_ID}; "
            f"PRAGMA user_version = {number + 1}; COMMIT;"
        )
