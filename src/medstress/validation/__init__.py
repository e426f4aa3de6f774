"""Audits of the auditor: models with known faults, and what the pipeline makes of them."""
