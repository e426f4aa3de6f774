"""Edits that change, remove or add one fact of a case, and record which."""
