"""Cells to typed values. The evidence of all chunks together decides a column's type."""
