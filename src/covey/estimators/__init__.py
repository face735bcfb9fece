"""scikit-learn classes: they validate, call an algorithm, and store its result."""
