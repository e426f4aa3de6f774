"""Pure text edits."""
