"""The automatic answer, its verdict, and the choice of k. docs/how-many.md gives the ideas.

`sample` draws the rows that are looked at. `ensemble` asks the registered methods for candidates,
`consensus` scores them, and `levels` picks the few that are shown. The verdict stands apart: it
comes from `null_models`, `borders` and `stability`. `assessment` and `finding` put these together.
`distances` does the same for a matrix of distances.
"""
