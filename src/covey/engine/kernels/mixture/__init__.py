"""The two halves of an EM iteration for Gaussian mixtures."""
