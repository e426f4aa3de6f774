"""One reader for tables as people save them. `table` is the way in."""
