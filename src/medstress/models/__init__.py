"""Chat adapters, one retry layer and the embedded runtime."""
