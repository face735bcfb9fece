"""The numbers that the automatic choice and the verdict depend on.

How a method makes its own candidates is that method's business.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    """Each is a judgement unless a source is given. `python -m benchmarks constants` varies them.

    The design sets are public labelled tables and shapes, other than those quoted as set aside.
    """

    # The sample.
    sample_rows: int = 4000  # This trades time against the smallest group that can be found.
    dimensions: int = 50  # principal components, as is the custom before a neighbour graph is built
    flat_dimensions: int = 3  # In more, a density takes too many rows (Silverman, 1986).
    flat_variance: float = 0.99  # the share that those must hold
    wild_distance: float = 100  # times the other rows' reach, at which a few rows are left out
    far_group_rows: int = 20  # the fewest, of all rows, in a far group that the sample misses

    # The candidates.
    smallest_group: int = 6  # rows of the sample
    most_groups: int = 128  # More cannot be read.
    count_growth: float = 1.2  # from one number of groups that is tried to the next

    # Their support.
    compared_rows: int = 1333  # on which candidates are compared
    silhouette_rows: int = 666
    vote_power: float = 4  # so that an adjusted Rand index of 0.85 is half a vote
    compactness_power: float = 2  # of 1 + the silhouette: chosen on the design sets
    favourite_power: float = 10  # so that a candidate with 93% of the best support weighs half

    # Levels.
    well_supported: float = 0.7  # of the best support
    near_tie: float = 0.9  # of the best support
    distinct_agreement: float = 0.8  # Levels agree less than a "good recovery" (Steinley, 2004).
    similar_counts: float = 1.4  # the ratio within which two numbers of groups are about the same
    nested_share: float = 0.9  # of the rows, for one grouping to count as a union of another's
    flag_overlap: float = 0.95  # the Jaccard index at which a group is just one value of a flag
    most_levels: int = 4

    # Valleys.
    clear_valley: float = 4.3  # standard errors, which no valley in data without groups reached
    valley_density: float = 0.5  # the most at a border that counts as a gap, as a share of a peak's
    shape_votes: float = 0.15  # the share of them that wins in flat rows: from the design sets
    sure_shape_votes: float = 1 / 3  # the share that no agreement on finer groups overrules
    thin_bridge: float = 1.5  # the log ratio of the peaks' density to it: from the design sets

    # The verdict and stability.
    parted_share: float = 0.8  # of the rows, in groups with a gap at every border, for "separate"
    null_rows: int = 1000  # that are compared with null models
    null_errors: float = 3.5  # chosen so that nineteen in twenty sets without groups pass
    null_draws: int = 12  # the most, of each null model
    resamples: int = 6  # This trades time against noise.
    same_groups: float = 0.9  # the adjusted Rand index at which another method found them too
    stable_overlap: float = 0.75  # the Jaccard index of a "valid, stable" cluster (Hennig, 2007)
    unstable_share: float = 1 / 3  # of the rows, in unstable groups, that rules out a default
    unstable_loss: float = 0.75  # the share of their support that those rows lose

    # Structure in a matrix of distances.
    broad_groups: int = 12  # the most in a grouping, other than the best, in which a gap is sought
    leaving_links: float = 0.1  # the most that leave a group, as a share of those that chance gives
    alike_neighbours: float = 0.5  # the variance of their differences, over that of any two rows'
    related_errors: float = 2  # standard errors, which chance reaches in one test of twenty


SETTINGS = Settings()
