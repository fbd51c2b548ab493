"""Tables of any size: values, codes, chunks of rows, and the engines that work through them."""
