"""Results as HTML, terminal text and JUnit. Renders, never computes."""
