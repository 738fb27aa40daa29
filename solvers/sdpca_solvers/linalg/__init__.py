"""Linear algebra on weighted graph Laplacians whose entries are small blocks."""
