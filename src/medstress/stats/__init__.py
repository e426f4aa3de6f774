"""Intervals, paired tests and multiplicity. Arrays in, numbers out."""
