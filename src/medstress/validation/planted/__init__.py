"""Models with a known behaviour. They see only the messages, and know what a textbook knows."""
