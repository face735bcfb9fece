"""What a fit has to tell the reader, as facts. `tables/render/fit_notes.py` words them."""

from covey.notes import Note


class ResumedFromCheckpoint(Note):
    """The fit went on from where an earlier one was stopped."""


class ApproximateNeighbours(Note):
    """The graph was built from an approximate search for neighbours."""


class DiscreteColumnsLeftOut(Note):
    """A mixture was fitted without the flags and categories."""


class RoundingUndone(Note):
    """Columns with few values were jittered, so that common values do not pass for groups."""


class BandwidthChosen(Note):
    """Mean shift chose its own bandwidth."""

    bandwidth: float


class RadiusChosen(Note):
    """DBSCAN chose its own radius, and counted clusters below `least_rows` as noise."""

    radius: float
    least_rows: int


class RadiusBelowStep(Note):
    """The given radius is less than the step between the values of some column."""

    step: float


class RadiusScaled(Note):
    """The given radius was replaced by one that means the same on a sample."""

    given: float
    in_sample: float


class ClusterSizeChosen(Note):
    """HDBSCAN chose the least size of a cluster, in fitted rows."""

    least_rows: int


class SmallClustersUnseen(Note):
    """The sample is too small to show a cluster of fewer than `least_rows` of all rows."""

    least_rows: float
