"""Choosing Leiden's resolution, by how well the communities survive resampling."""

import math
import operator
from dataclasses import dataclass
from typing import Any

import numpy as np

from covey.engine.arrays import Array
from covey.engine.methods.leiden.communities import leiden_labels, modularity, network_of
from covey.engine.methods.leiden.method import LeidenMethod
from covey.engine.selection.settings import SETTINGS
from covey.engine.selection.stability import overlaps
from covey.engine.sources.threads import reduce_in_order

_RESOLUTIONS = [2.0**power for power in range(-7, 4)]  # Finer steps chose no better.
_KEPT_NODES = 1 - 1 / math.e  # the share that a bootstrap sample meets


@dataclass(frozen=True)
class StableLeiden(LeidenMethod):
    """Leiden at the resolution whose communities are both stable and well parted.

    Stability alone would favour parting a few outlying nodes from all the rest. So the amount by
    which the nodes' mean Jaccard index exceeds that of a stable cluster is multiplied by the
    modularity. If no resolution is stable, the lowest is taken.
    """

    def resolution_for(self, graph: Any) -> float:
        generator = np.random.default_rng(self.seed)
        kept = generator.random((SETTINGS.resamples, graph.shape[0])) < _KEPT_NODES
        subgraphs = [(nodes, network_of(graph[nodes][:, nodes])) for nodes in kept if nodes.any()]
        network = network_of(graph)

        def stability(labels: Array, resolution: float) -> float:
            total = 0.0
            for seed, (nodes, subgraph) in enumerate(subgraphs):
                again = leiden_labels(subgraph, resolution, seed, iterations=1)
                total += overlaps(labels[nodes], again)[labels[nodes]].mean()
            return total / len(kept)

        def score(resolution: float) -> list[float]:
            labels = leiden_labels(network, resolution, self.seed, self.iterations)
            if not labels.any():
                return [0.0]
            margin = max(0.0, stability(labels, resolution) - SETTINGS.stable_overlap)
            return [margin * max(0.0, modularity(graph, labels))]

        scores = reduce_in_order(score, _RESOLUTIONS, operator.iadd)
        return _RESOLUTIONS[int(np.argmax(scores))]
