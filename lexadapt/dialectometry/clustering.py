"""Hierarchical clustering of sites, with bootstrap support."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np
from scipy.cluster import hierarchy

from lexadapt.base.arrays import Array, assign_ids
from lexadapt.base.progress import ProgressCallback, ignore_progress


@dataclass(frozen=True, repr=False)
class Dendrogram:
    """A tree whose nodes are numbered as in scipy: first the sites, then one node per row of `merges`.

    Attributes:
        merges: The linkage matrix, with rows of two nodes, the merge height and the site count.
        support: For each merge, the fraction of bootstrap trees that have a node with exactly the same sites.
    """

    sites: list[str]
    merges: Array
    support: Array | None

    @property
    def leaf_order(self) -> list[int]:
        return list(hierarchy.leaves_list(self.merges).tolist())

    @property
    def heights(self) -> Array:
        return np.append(np.zeros(len(self.sites)), self.merges[:, 2])

    def assign_clusters(self, max_clusters: int) -> Array:
        """Cut the tree, and return each site's cluster. Clusters are numbered from 1 in leaf order."""
        labels = hierarchy.fcluster(self.merges, self.heights[-min(max_clusters, len(self.sites))], "distance")
        cluster_ids = assign_ids(labels[self.leaf_order].tolist(), 1)
        return np.array([cluster_ids[label] for label in labels.tolist()])

    def get_support(self, site_mask: Array) -> float | None:
        """Return the support of the inner node with exactly the sites in `site_mask`, if there is one."""
        if self.support is None:
            return None
        supports: dict[int, float] = dict(zip(_compute_site_bitsets(self.merges), self.support.tolist(), strict=True))
        return supports.get(sum(1 << site for site in np.flatnonzero(site_mask).tolist()))

    def to_newick(self) -> str:
        """Format the tree for FigTree or ape. The label of an inner node is its support in percent."""
        subtrees, heights = ["'" + site.replace("'", "''") + "'" for site in self.sites], self.heights
        for index, (*children, height, _) in enumerate(self.merges.tolist()):
            branches = ",".join(f"{subtrees[node]}:{height - heights[node]:.6g}" for node in map(int, children))
            subtrees.append(f"({branches})" + ("" if self.support is None else f"{100 * self.support[index]:.0f}"))
        return subtrees[-1] + ";"


def build_dendrogram(
    sites: Sequence[str], distances: Array, resampled: Array, linkage: str, progress: ProgressCallback = ignore_progress
) -> Dendrogram:
    """Cluster the condensed `distances`. Each row of `resampled` is a bootstrap sample of them."""
    merges = hierarchy.linkage(distances, linkage)
    node_counts: Counter[int] = Counter()
    for index, sample in enumerate(resampled):
        progress("Bootstrapping the dendrogram", index, len(resampled))
        tree = hierarchy.linkage(sample, linkage)
        # The merge order of equidistant sites is arbitrary, so a node at its parent's height is not counted.
        parent_heights = np.full(2 * len(sites) - 1, np.inf)
        parent_heights[tree[:, :2].astype(int)] = tree[:, 2:3]
        node_counts.update(compress(_compute_site_bitsets(tree), parent_heights[len(sites) :] > tree[:, 2] + 1e-9))
    counts = np.array([node_counts[bitset] for bitset in _compute_site_bitsets(merges)])
    return Dendrogram(list(sites), merges, counts / len(resampled) if len(resampled) else None)


def _compute_site_bitsets(merges: Array) -> list[int]:
    bitsets = [1 << site for site in range(len(merges) + 1)]
    for left, right in merges[:, :2].astype(int).tolist():
        bitsets.append(bitsets[left] | bitsets[right])
    return bitsets[len(merges) + 1 :]
