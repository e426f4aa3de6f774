"""What clinical text means: protected facts, drugs, sex-specific content."""
