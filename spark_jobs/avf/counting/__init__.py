"""The first pass: each column's role and counts, a sample, and the features made of them."""
