"""The SQLite run file."""
