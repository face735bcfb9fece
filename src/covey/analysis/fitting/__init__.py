"""From a request and a table to its groups: a new fit, a range of k, or a saved model's."""
