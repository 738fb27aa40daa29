"""Build, search and export as one job, which is refused at once if a later step could not succeed."""

from collections.abc import Mapping
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from sdpca.io.contents import Column
from sdpca.io.storage.array_file import check_space
from sdpca.io.writing import NEIGHBOR_SUFFIXES
from sdpca.neighbors.stored.building import build_file, building_disk, plan_layout
from sdpca.neighbors.stored.layout import Layout
from sdpca.neighbors.stored.results import export_disk, export_results, results_disk
from sdpca.neighbors.stored.searching import check_search
from sdpca.neighbors.stored.sources import Callback, Resources, Source, spans
from sdpca.neighbors.stored.tree import StoredTree, reserve
from sdpca.neighbors.stored.tree_file import TreeFile


@dataclass(frozen=True, kw_only=True)
class Job:
    """Without `points`, `tree` exists already. Without `tree`, one is built and thrown away."""

    points: np.ndarray | Path | None
    tree: Path | None
    output: Path | None  # a table in input order if its suffix says so, or else a file of results
    n_neighbors: int
    queries: np.ndarray | Path | None = None
    carried: tuple[Column, ...] = ()  # for a table, with a value for each of its rows
    points_name: str = "X"  # for messages
    queries_name: str = "queries"
    metric: str = "euclidean"
    metric_params: Mapping[str, Any] | None = None
    memory_limit: float | None = None
    n_jobs: int | None = None
    callback: Callback | None = None

    def run(self) -> dict[str, Any]:
        """Returns the sizes and the metric."""
        queries = None if self.queries is None else Source.open(self.queries, self.queries_name)
        with ExitStack() as stack:
            tree_path = self.tree or self._temporary(stack, "tree")
            if self.points is None:
                file = TreeFile(tree_path)
                stack.enter_context(closing(file.file))
                resources = self._check(file.layout, file.metric.name, queries)
            else:
                source = Source.open(self.points, self.points_name)
                layout = plan_layout(source, self.metric, self.metric_params)
                resources = self._check(layout, self.metric, queries)
                build_file(source, tree_path, layout, self.metric, self.metric_params, resources)
                file = TreeFile(tree_path)
                stack.enter_context(closing(file.file))
            tree = StoredTree(file, resources)
            if self.output is not None:
                saved = self._temporary(stack, "neighbors") if self._exports else self.output
                tree.save_neighbors(saved, self.n_neighbors, queries=self.queries)
                if self._exports:
                    export_results(saved, self.output, file, resources, self.carried)
        return {
            "n_points": tree.n_points,
            "n_features": tree.n_features,
            "metric": tree.metric,
            "n_queries": self.output and (tree.n_points if queries is None else queries.n_rows),
            "n_neighbors": self.output and self.n_neighbors,
        }

    @property
    def _exports(self) -> bool:
        return self.output is not None and self.output.suffix.lower() in NEIGHBOR_SUFFIXES

    def _temporary(self, stack: ExitStack, name: str) -> Path:
        assert self.output is not None
        # Windows cannot delete a file that an error's traceback still maps, and that error matters more.
        folder = TemporaryDirectory(
            ".tmp", ".sdpca-", self.output.resolve().parent, ignore_cleanup_errors=True
        )
        return Path(stack.enter_context(folder)) / name

    def _check(self, layout: Layout, metric: str, queries: Source | None) -> Resources:
        builds, needs = self.points is not None, []
        if builds and (place := self.tree or self.output):
            check_space((place, building_disk(layout)))
            needs.append((place, layout.largest_file))
        resources = reserve(layout, self.memory_limit, self.n_jobs, self.callback, builds)
        if self.output is None:
            return resources
        k = check_search(layout, self.n_neighbors, queries, resources)
        n_rows = layout.n_points if queries is None else queries.n_rows
        needs.append((self.output, results_disk(n_rows, k)))
        if self._exports:
            needs.append(
                (self.output, export_disk(self.output.suffix, n_rows, k, layout.n_points, queries is None))
            )
        check_space(*needs)
        if queries is not None:
            # A bad query should not cost a whole build, or the search for all those before it.
            for start, stop in spans(queries.n_rows, layout.block_size):
                queries.survey(start, stop, metric)
        return resources
