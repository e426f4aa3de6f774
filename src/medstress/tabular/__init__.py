"""Stress tests for predictive models."""
