"""Latent class models: mixtures in which the variables are independent within each class."""
