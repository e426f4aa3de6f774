"""What clinical text means: its sentences, numbers, negations, drugs and sex-specific content."""
