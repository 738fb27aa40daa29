import numpy as np
import pytest

from sdpca import unfold
from sdpca.datasets import INSTANCE_FAMILIES, make_instance


@pytest.mark.parametrize("family", INSTANCE_FAMILIES)
@pytest.mark.filterwarnings("error")
def test_every_family_is_seeded_and_can_be_solved(family):
    one, again, other = (make_instance(family, 50, seed) for seed in (1, 1, 2))

    assert (one.name, one.graph.n_nodes) == (f"{family}-50-seed1", 50)
    assert (one.graph.to_sparse() != again.graph.to_sparse()).nnz == 0
    assert ((one.graph.to_sparse() != other.graph.to_sparse()).nnz == 0) == (family == "grid")
    assert unfold(one.graph, **one.options).status == "solved"


def test_the_families_stay_the_same_in_every_release():
    """Published results refer to them by name. A change in a library's random numbers would show here too."""
    found = {}
    for family in INSTANCE_FAMILIES:
        graph = make_instance(family, 100).graph
        found[family] = (len(graph.edges), round(float(graph.lengths @ np.prod(graph.edges, axis=1)), 2))
    assert found == {
        "trefoil": (557, 1182021.67),
        "roll": (610, 9088655.48),
        "holed-roll": (604, 8908129.92),
        "grid": (180, 574365.0),
        "curved-cube": (597, 799649.88),
        "gaussian-10": (720, 5406438.82),
        "gaussian-30": (763, 11932589.17),
        "noisy-roll": (607, 12650622.51),
        "scale-free": (291, 336148.0),
        "small-world": (300, 950178.0),
        "uneven-density": (776, 283265.39),
        "uneven-network": (291, 1094213.55),
        "band": (364, 4534622.38),
        "soft-ranges": (583, 212759.92),
    }


def test_a_grid_has_its_rows_and_columns():
    graph = make_instance("grid", 18).graph
    steps = np.abs(np.subtract(*np.array(np.divmod(graph.edges, 4)).transpose(2, 0, 1)))
    assert (len(graph.edges), set(steps.sum(axis=0))) == (27, {1})


@pytest.mark.parametrize(
    ("arguments", "cause"), [(("cube", 50), "curved-cube"), (("roll", 5), "at least 16")]
)
def test_bad_input_names_its_cause(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        make_instance(*arguments)
