"""A model's stated reasoning as a list of steps, and the edits that cut or corrupt it."""
