"""Measures and findings, and the rules that give a status."""
