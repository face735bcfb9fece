"""The words for what a fit has to tell the reader."""

from covey.engine import notes
from covey.notes import Note
from covey.tables.model.notes import StoredNote
from covey.wording import brief, option


def fit_sentence(note: Note) -> str:
    """Return the words for one of `Fit.notes`."""
    match note:
        case StoredNote(words=words):
            return words
        case notes.ResumedFromCheckpoint():
            return "Resumed from a checkpoint."
        case notes.ApproximateNeighbours():
            return "The neighbours of each row are approximate."
        case notes.DiscreteColumnsLeftOut():
            return "The mixture was fitted on the numbers alone, without flags and categories."
        case notes.RoundingUndone():
            return (
                "Some columns have few values. Their rounding was undone with jitter, so that "
                "common values do not pass for groups."
            )
        case notes.BandwidthChosen(bandwidth=bandwidth):
            return f"The best supported grouping has a bandwidth of {bandwidth:.3g}."
        case notes.RadiusChosen(radius=radius, least_rows=rows):
            return (
                f"The radius was chosen as {brief(radius)}, and clumps of under {rows:,} fitted "
                f"rows count as noise. With {option('eps')} they are kept."
            )
        case notes.RadiusBelowStep(step=step):
            return (
                f"The radius is less than a column's step of {brief(step)}, so it parts the "
                f"rows by that column. Leave {option('eps')} out to undo the rounding."
            )
        case notes.RadiusScaled(given=given, in_sample=in_sample):
            return f"In the sample, a radius of {brief(in_sample)} stands for {given:g}."
        case notes.ClusterSizeChosen(least_rows=rows):
            return (
                f"A cluster has at least {rows:,} of the fitted rows. "
                f"{option('min_cluster_size')} changes that."
            )
        case notes.SmallClustersUnseen(least_rows=least):
            return f"The sample cannot show a cluster of under {least:,.0f} rows."
    raise TypeError(f"{note!r} is not a note on a fit.")
