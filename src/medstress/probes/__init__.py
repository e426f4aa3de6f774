"""The stress tests for language models, one package a suite."""
