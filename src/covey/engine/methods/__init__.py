"""The clustering methods. `base` has the contract that they share, and `registry` lists them."""
