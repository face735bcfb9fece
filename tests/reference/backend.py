"""A k-means back end in plain NumPy, which shows all that new hardware has to provide."""

from dataclasses import dataclass

import numpy as np

from covey.engine.kernels.kmeans.lloyd import review
from covey.engine.kernels.kmeans.tally import ABSOLUTE, COUNT, SQUARES, WEIGHT, new_tally
from covey.engine.kernels.nearest.layout import without_tiles
from covey.engine.methods.kmeans.backends.base import Backend, Run, TwoNearest
from covey.engine.sources.base import Collect
from tests.reference.kmeans import squared_distances


def weights_of(block):
    return block.weights if len(block.weights) else np.ones(len(block.rows))


def two_nearest(block, centres):
    squares = squared_distances(block.rows, centres)
    ordered = np.sort(np.column_stack([squares, np.full(len(squares), np.inf)]), axis=1)
    return squares.argmin(axis=1), np.sqrt(ordered[:, 0]), np.sqrt(ordered[:, 1])


@dataclass
class Each(Collect):
    function: object

    def visit(self, block):
        return [self.function(block)]


class PlainRun(Run):
    def _lay_out(self, start, max_iter):
        return without_tiles(start)

    def _prepare(self):
        self._prior = self.state.sums.copy()

    def _sums(self, block):
        labels = two_nearest(block, self.centres.exact)[0]
        weights = weights_of(block)
        offsets = (block.rows - self.state.anchors[labels]) * self.centres.scale
        terms = np.zeros((len(labels), self.state.sums.shape[1]))
        terms[:, : offsets.shape[1]] = weights[:, None] * offsets
        terms[:, WEIGHT] = weights
        terms[:, COUNT] = weights > 0
        terms[:, SQUARES] = terms[:, ABSOLUTE] = weights * np.square(offsets).sum(axis=1)
        sums = np.zeros_like(self.state.sums)
        np.add.at(sums, labels, terms)
        return labels, sums

    def assign(self, may_run_ahead):
        labels, sums = zip(*(yield Each(self._sums)), strict=True)
        self._labels = np.concatenate(labels).astype(np.int32)
        self.state.sums[:] = self._prior + sum(sums)
        self.state.changed[:] = True
        self.state.scalars["distances"] += len(self._labels) * len(self.state.sums)
        return review(new_tally(len(self.state.sums), 0), self.state, self.centres)

    def labels(self):
        return self._labels


class PlainBackend(Backend):
    @staticmethod
    def accepts(source):
        return not source.sparse

    def seeder(self, k):
        (block,) = self.source.apply(Each(lambda block: block))

        def draw(generator):
            chances, seeds = weights_of(block), []
            for _ in range(k):
                seeds.append(generator.choice(len(chances), p=chances / chances.sum()))
                chances = weights_of(block) * two_nearest(block, block.rows[seeds])[1] ** 2
            return block.rows[seeds]

        return draw

    def run(self, start, stopping, prior, with_labels):
        return PlainRun(self.source, start, stopping, prior, with_labels)

    def two_nearest(self, centres):
        return TwoNearest(lambda block: two_nearest(block, centres), 1.0)

    def nearest(self, centres, labels):
        return lambda block: two_nearest(block, centres)[:2]

    def labeller(self, centres):
        def write(block, labels):
            labels[:] = two_nearest(block, centres)[0]

        return write

    def loss(self, centres):
        def squares(block):
            return weights_of(block) @ two_nearest(block, centres)[1] ** 2

        return sum(self.source.apply(Each(squares))) / self.source.squares_per_error
