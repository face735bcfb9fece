"""The clustering methods, as drivers and the steps that they ask a source to run."""
