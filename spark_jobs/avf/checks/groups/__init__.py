"""Rows that disagree with the others of their key: one customer, two countries."""
