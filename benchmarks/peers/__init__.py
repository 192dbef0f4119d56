"""What users would run instead of dermseg, each with its best fair settings and every core."""
