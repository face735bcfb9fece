"""Fits for one k after another, each starting from the last, so that the loss never rises."""
