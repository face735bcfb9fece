"""Every number that the automatic choice and the verdict depend on, with its source.

They are read at each use, so that `python -m benchmarks constants` can halve and double them.
"Design sets" are generated shapes and public labelled tables; the quoted scores are from others.
"""

# The sample.
SAMPLE_ROWS = 4000  # a judgement, which trades time against the smallest group that can be found
DIMENSIONS = 50  # principal components, as is the custom before a neighbour graph is built

# The candidates.
ROWS_PER_GROUP = 6  # the fewest on average: a judgement
MOST_GROUPS = 128  # a judgement: more cannot be read
K_GROWTH = 1.2  # from one k to the next; groupings so close agree at about 0.9
MIXTURE_DIMENSIONS = 12  # a judgement: a full covariance in more takes too many rows
RIDGE = 0.01  # of the variance within groups, added to a covariance: chosen on the design sets

# Their support.
LIKENESS_POWER = 4  # so an adjusted Rand index of 0.85 is half a vote: a judgement
COMPACTNESS_POWER = 2.5  # of 1 + the silhouette: fitted on the design tables
SAME = 0.8  # the adjusted Rand index of a "good recovery" (Steinley, 2004)
NEARLY_ALL = 0.9  # of the rows, of the best support, or of full agreement: a judgement
LEVEL_SUPPORT = 0.7  # of the best support, for a level to be listed: a judgement

# Gaps.
FLAT_DIMENSIONS = 3  # In more, a density takes too many rows to estimate (Silverman, 1986).
NEGLIGIBLE = 0.01  # of the variance or of the rows: a judgement
CERTAIN = 4.3  # standard errors, which no valley in generated data without groups reached
GAP_VOTES = 0.15  # the share of tries that must find the same gaps: chosen on the design shapes
THINNER = 1.5  # the log ratio of densities that makes a bridge thin: chosen on the design shapes

# The verdict.
STABLE = 0.75  # the Jaccard overlap of a "valid, stable" cluster (Hennig, 2007)
REFERENCE_ERRORS = 3.5  # chosen so that nineteen in twenty generated sets without groups pass
RESAMPLES = 6  # refits, and draws of a reference: a judgement, which trades time against noise
