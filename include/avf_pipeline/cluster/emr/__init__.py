"""Spark jobs on EMR. `jobs` has the rules that all targets share, the rest one API each."""
