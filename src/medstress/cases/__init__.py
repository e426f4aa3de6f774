"""Cases, their file layouts and the built-in bank."""
