"""Sparse features: the time and the peak memory of the neighbour search, and of a whole fit.

    python benchmarks/sparse.py [--rows 50000] [--columns 20000] [--density 0.01] [--only uniform|topics]

"uniform" has its entries at random places. It has no structure to unfold, which is the solver's worst case.
"topics" is the TF-IDF of generated documents whose words follow Zipf's law, so some columns are nearly full.
Each case runs in a process of its own, and its memory includes the matrix and the interpreter.
"""

from argparse import ArgumentParser
from typing import Any
from warnings import simplefilter

import numpy as np
from measuring import Measurement, measure, time_calls
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.neighbors import NearestNeighbors

import sdpca

N_NEIGHBORS, N_TOPICS = 10, 20
METRICS = {"uniform": "euclidean", "topics": "cosine"}


def uniform(n_rows: int, n_columns: int, density: float) -> Any:
    rng = np.random.default_rng(0)
    sizes = np.diff(np.linspace(0, n_rows, 21).astype(int))
    return sparse.vstack(
        [sparse.random_array((size, n_columns), density=density, rng=rng) for size in sizes], "csr"
    )


def topics(n_rows: int, n_columns: int, density: float) -> Any:
    """Half of a document's words are common to all. The rest mix two topics that are adjacent on a ring."""
    rng = np.random.default_rng(0)
    shares = np.cumsum(1 / np.arange(1, n_columns + 1))
    shares /= shares[-1]
    vocabularies = np.array([rng.permutation(n_columns) for _ in range(N_TOPICS + 1)], dtype=np.int32)

    def counts(n_documents: int, n_words: int) -> Any:
        shape = n_documents, n_words
        topic = (rng.uniform(0, N_TOPICS, (n_documents, 1)) + rng.random(shape)).astype(int) % N_TOPICS
        topic[:, ::2] = N_TOPICS
        words = vocabularies[topic, np.searchsorted(shares, rng.random(shape))].ravel()
        rows = np.repeat(np.arange(n_documents, dtype=np.int32), n_words)
        return sparse.csr_array((np.ones(words.size), (rows, words)), shape=(n_documents, n_columns))

    # Words repeat, so the length that gives the density is found by trial.
    n_words = density * n_columns
    for _ in range(6):
        n_words *= density * n_columns / (counts(200, round(n_words)).nnz / 200)
    sizes = np.diff(np.linspace(0, n_rows, 21).astype(int))
    return TfidfTransformer().fit_transform(
        sparse.vstack([counts(size, round(n_words)) for size in sizes], "csr")
    )


def search(X: Any, metric: str) -> Any:
    return sdpca.nearest_neighbors(X, N_NEIGHBORS, metric=metric)


def peer_search(X: Any, metric: str) -> Any:
    return NearestNeighbors(n_neighbors=N_NEIGHBORS, algorithm="brute", metric=metric).fit(X).kneighbors()


def fit(X: Any, metric: str) -> Any:
    return sdpca.MVU(n_neighbors=N_NEIGHBORS, metric=metric).fit(X).solution_


TASKS = {"search": search, "scikit-learn": peer_search, "fit": fit}


def run(task: str, data: str, n_rows: int, n_columns: int, density: float) -> Measurement:
    simplefilter("ignore")
    X = {"uniform": uniform, "topics": topics}[data](n_rows, n_columns, density)
    # Loads the compiled code.
    TASKS[task](X[:200], METRICS[data])
    return time_calls(lambda: TASKS[task](X, METRICS[data]), 1)


def main() -> None:
    parser = ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=50_000)
    parser.add_argument("--columns", type=int, default=20_000)
    parser.add_argument("--density", type=float, default=0.01)
    parser.add_argument("--only", choices=METRICS)
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=list(TASKS))
    given = parser.parse_args()
    for data in [given.only] if given.only else METRICS:
        for task in given.tasks:
            title = f"{data}, {METRICS[data]}: {task}"
            measure(title, run, task, data, given.rows, given.columns, given.density)


if __name__ == "__main__":
    main()
