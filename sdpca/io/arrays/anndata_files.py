"""Points or scanpy's neighbour graph from an .h5ad file, and a copy of one with an embedding added."""

import shutil
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from sdpca.io.arrays.matrices import label_texts, read_matrix, with_indices_checked
from sdpca.io.cells import LABEL_NAMES, listed, matching, quoted, tidy
from sdpca.io.contents import Column, Edges, Points, ReadOptions
from sdpca.io.faults import damage_reported, optional_module, refuse_if_trial_crashes
from sdpca.io.graphs.lengths import names_lengths
from sdpca.io.limits import check_array_size
from sdpca.spelling import option

# In the order in which a bare key is looked for.
_GROUPS = ("obsm", "layers", "obsp")
_SEARCH = "uns/neighbors"
# These distances are squares of lengths, once multiplied by this. `neighbor_graph` too joins by chords.
SCANPY_SQUARES = {"cosine": 2, "correlation": 2, "sqeuclidean": 1}
_LABEL_NAMES = (*LABEL_NAMES, "cell_type", "celltype", "leiden", "louvain")
# Damage to an attribute or a string can make HDF5 crash or loop. The matrices need no trial.
_TRIAL_READ = """
import sys
from contextlib import suppress
import h5py

def read(name, element):
    for key in element.attrs:
        with suppress(Exception):
            element.attrs[key]
    with suppress(Exception):
        if element.dtype.hasobject:
            element[()]

with h5py.File(sys.argv[1], "r") as file:
    read("", file)
    file.visititems(read)
"""
_TRIAL_SECONDS, _TRIAL_BYTES_A_SECOND = 60, 10**7


class _Search(NamedTuple):
    """What ``scanpy.pp.neighbors`` recorded: the keys of its points and of its distances, and its metric."""

    points: str
    distances: str
    metric: str


def read_anndata(path: Path, options: ReadOptions) -> Points | Edges:
    if options.transpose:
        raise ValueError(f"AnnData has a point in each row. Leave out {option('transpose')}.")
    with _opened(path) as elements:
        search = _search_of_scanpy(elements)
        key = _choose([key for key in elements if key not in ("obs", "var", _SEARCH)], search, options)
        obs = _frame(elements, "obs")
        label = _label(obs, options.label)
        has_genes = options.ignore and (key == "X" or key.startswith("layers/"))
        features = _names(_frame(elements, "var")) if has_genes else []
        matrix = _load(_title(key), elements[key])
    if hasattr(matrix, "columns"):
        features, matrix = list(map(str, matrix.columns)), matrix.to_numpy()
    if matrix.shape[:1] != (len(obs),) or (features and matrix.shape[1:] != (len(features),)):
        raise ValueError(f"The file is damaged: {_title(key)} does not match obs and var in size.")

    options = replace(options, label=None, transpose=False)
    if key.startswith("obsp/") and options.kind != "points":
        graph = replace(_graph(key, matrix, _names(obs), options), label=label)
        if key != search.distances or search.metric not in SCANPY_SQUARES:
            return graph
        lengths = np.sqrt(SCANPY_SQUARES[search.metric] * graph.lengths)
        return replace(graph, lengths=lengths, lengths_from=f"{_title(key)} ({search.metric}, as chords)")
    if options.kind == "edges":
        raise ValueError(f"{_title(key)} is no graph. Give {option('array')} a key of obsp.")
    points = read_matrix(_title(key), matrix, replace(options, kind="points"), features)
    assert isinstance(points, Points)
    names = Column(str(obs.index.name or "obs_names"), _names(obs))
    note = f"The points are read from {_title(key)}. {points.note}".strip() if key == "X" else points.note
    carried = (names, *([label] if label else []), *points.carried)
    return replace(points, carried=carried, label=label, note=note)


def write_anndata(stream: BinaryIO, source: Path, key: str, embedding: np.ndarray) -> None:
    """A copy of `source` with the embedding as ``obsm[key]``, to a stream that can also be read."""
    anndata, h5py = _libraries()
    with h5py.File(source, "r") as file:
        is_current = _is_current(file)
    if is_current:
        with source.open("rb") as original:
            shutil.copyfileobj(original, stream)
    else:
        with TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
            anndata.read_h5ad(source).write_h5ad(converted := Path(folder, "converted.h5ad"))
            with converted.open("rb") as original:
                shutil.copyfileobj(original, stream)
    stream.seek(0)
    with h5py.File(stream, "r+") as file:
        if "obsm" not in file:
            anndata.io.write_elem(file, "obsm", {})
        anndata.io.write_elem(file["obsm"], key, embedding)


def _libraries() -> tuple[Any, Any]:
    anndata, h5py = (optional_module(name, "anndata", ".h5ad files") for name in ("anndata", "h5py"))
    return anndata, h5py


def _is_current(file: Any) -> bool:
    return bool(file.attrs.get("encoding-type") == "anndata")


@contextmanager
def _opened(path: Path) -> Iterator[dict[str, Any]]:
    """The elements by their paths in the file. They stay on disk, as only one of the matrices is wanted."""
    anndata, h5py = _libraries()
    seconds = _TRIAL_SECONDS + path.stat().st_size / _TRIAL_BYTES_A_SECOND
    refuse_if_trial_crashes("the HDF5 library", _TRIAL_READ, [path], seconds)
    with damage_reported():
        file = h5py.File(path, "r")
    with file:
        with damage_reported():
            if _is_current(file):
                # An X that was left out may be stored as a null.
                paths = ("obs", "var", "X", "raw/X", _SEARCH)
                elements = {
                    p: file[p] for p in paths if p in file and getattr(file[p], "shape", ()) is not None
                }
                groups = {group: file.get(group, {}) for group in _GROUPS}
            else:
                # Before anndata 0.8 the layout changed often, and only its reader of whole files knows how.
                data = anndata.read_h5ad(path)
                elements = {"obs": data.obs, "var": data.var, "X": data.X, "raw/X": data.raw and data.raw.X}
                elements[_SEARCH] = data.uns.get("neighbors")
                groups = {group: getattr(data, group) for group in _GROUPS}
            elements |= {f"{group}/{key}": groups[group][key] for group in _GROUPS for key in groups[group]}
        yield {key: element for key, element in elements.items() if element is not None}


def _read(element: Any) -> Any:
    anndata, h5py = _libraries()
    is_stored = isinstance(element, h5py.Group | h5py.Dataset)
    return with_indices_checked(anndata.io.read_elem(element) if is_stored else element)


def _frame(elements: Mapping[str, Any], key: str) -> Any:
    with damage_reported():
        return _read(elements[key]).copy(deep=False)


def _load(title: str, element: Any) -> Any:
    with damage_reported():
        # A sparse matrix is a group, whose size is that of its entries.
        is_group = isinstance(element, _libraries()[1].Group)
        shape = getattr(element.get("data") if is_group else element, "shape", ())
    if hasattr(element, "file"):
        check_array_size(title, shape)
    with damage_reported():
        matrix = _read(element)
    if not hasattr(matrix, "shape"):
        raise ValueError(f"{title} is no matrix.")
    return matrix


def _title(key: str) -> str:
    group, _, name = key.partition("/")
    return f"{group}[{quoted(name)}]" if group in _GROUPS else key.replace("/", ".")


def _search_of_scanpy(elements: Mapping[str, Any]) -> _Search:
    with damage_reported():
        stored = _read(elements.get(_SEARCH, {}))
        settings = stored.get("params", {})
        given = settings.get("use_rep"), stored.get("distances_key", "distances"), settings.get("metric")
        # Old files keep each setting in an array of one.
        points, distances, metric = (str(np.ravel(value)[0]) for value in given)
    return _Search(points if points == "X" else f"obsm/{points}", f"obsp/{distances}", metric)


def _choose(keys: list[str], search: _Search, options: ReadOptions) -> str:
    inventory = listed(map(_title, keys)) or "no matrix"
    if options.array is not None:
        # "obsm/counts" tells apart two elements that have one key.
        groups = ("obsp",) if options.kind == "edges" else ()
        for prefix in (*(f"{group}/" for group in (*groups, *_GROUPS)), ""):
            wanted = prefix + ("raw/X" if options.array in ("raw", "raw.X") else options.array)
            if found := matching(keys, "X" if options.array == "X" else wanted):
                return keys[found[0]]
        raise ValueError(f"There is no array {quoted(options.array)}. The file holds {inventory}.")
    if options.kind == "edges":
        if search.distances not in keys:
            raise ValueError(
                f"There is no {_title(search.distances)}, only {inventory}. "
                f"Run scanpy.pp.neighbors first, or name another graph with {option('array')}."
            )
        return search.distances
    key = next((key for key in (search.points, "obsm/X_pca", "X") if key in keys), None)
    if key is None:
        raise ValueError(f"There is no X, only {inventory}. Choose one with {option('array')}.")
    if key != "X":
        advice = f"{option('array')} chooses another, such as {option('array', 'X')}"
        warnings.warn(f"The points are read from {_title(key)}, as in scanpy. {advice}.", stacklevel=2)
    return key


def _graph(key: str, matrix: Any, names: list[str], options: ReadOptions) -> Edges:
    from scipy.sparse import coo_array

    entries = coo_array(matrix) if isinstance(matrix, np.ndarray) else matrix
    with warnings.catch_warnings():
        # The key says what the entries are, and in single precision the two directions differ by rounding.
        if names_lengths(key):
            warnings.simplefilter("ignore")
        graph = read_matrix(_title(key), entries, replace(options, kind="edges"))
    assert isinstance(graph, Edges)
    if len(set(names)) < len(names):
        warnings.warn("Some obs_names are the same, so the nodes get no names.", stacklevel=2)
        return replace(graph, lengths_from=_title(key))
    return replace(graph, lengths_from=_title(key), node_names=names)


def _names(frame: Any) -> list[str]:
    return [tidy(str(name)) for name in frame.index]


def _label(obs: Any, wanted: str | None) -> Column | None:
    names = list(map(str, obs.columns))
    found = [column for name in ([wanted] if wanted else _LABEL_NAMES) for column in matching(names, name)]
    if not found:
        if wanted is None:
            return None
        raise ValueError(
            f"obs has no column {quoted(wanted)}. It has {listed(map(quoted, names)) or 'none'}."
        )
    cells = obs.iloc[:, found[0]]
    is_given = cells.notna().to_numpy()
    given, texts = np.asarray(cells[is_given]), np.full(len(cells), "", dtype=object)
    texts[is_given] = label_texts(given) if given.dtype.kind == "f" else [tidy(str(cell)) for cell in given]
    return Column(names[found[0]], texts.tolist())
