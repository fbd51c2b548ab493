"""How many planted faults the findings catch, and how quiet they are on untouched tables."""
