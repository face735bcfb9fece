"""Fetching one file from the web, and writing one safely. Tables, plots and images share these."""
