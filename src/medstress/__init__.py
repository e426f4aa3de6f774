"""Stress tests for medical AI."""
