"""Relations among numbers and times: sums, products, differences and order."""
