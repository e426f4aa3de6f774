"""The search for failures, and the check of those that were kept."""
