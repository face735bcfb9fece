"""K-medoids: centres that are rows, found by swapping."""
