"""What a result came to: in words, as JSON, as figures, and as an offline HTML page."""
