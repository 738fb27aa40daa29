import json
import re
from pathlib import Path

import numpy as np
import pytest

import sdpca
from sdpca.cli import main, monitor
from sdpca.compare import method_trials
from sdpca.datasets import swiss_roll

ROLL = swiss_roll(600)[0]
DOMAINS = "--leaf-size 200 --jobs 1"


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("roll.npy", ROLL)
    Path("path.edges").write_text("a b 1\nb c 2\n")
    return lambda command: (main(command.split()), *capsys.readouterr())


@pytest.fixture
def facts(run):
    def facts(options, code=0):
        ended, out, err = run(f"embed roll.npy -o out.npy --json {options}")
        assert ended == code, err
        return json.loads(out, parse_constant=pytest.fail)

    return facts


@pytest.fixture(scope="module")
def exact():
    return sdpca.unfold(sdpca.neighbor_graph(ROLL))


@pytest.mark.parametrize(
    ("arguments", "model"),
    [
        (
            f"decomposition {DOMAINS} --overlap spill --overlap-width 1 --gluing rigid --coarse 0 --tol 0.01",
            sdpca.DomainDecomposition(
                leaf_size=200,
                overlap="spill",
                overlap_width=1,
                gluing="rigid",
                n_coarse=0,
                tol=0.01,
                n_jobs=1,
            ),
        ),
        (
            f"decomposition {DOMAINS} --leaf-method kpca -k 8",
            sdpca.DomainDecomposition(leaf_size=200, embedder=sdpca.KernelPCA(2), n_neighbors=8, n_jobs=1),
        ),
        ("landmark --landmarks 9 --seed 3", sdpca.LandmarkMVU(n_landmarks=9, random_state=3)),
    ],
)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_each_writes_what_its_estimator_gives_and_claims_no_gap(facts, arguments, model):
    result = facts(f"--method {arguments}")

    np.testing.assert_allclose(np.load("out.npy"), model.fit_transform(ROLL), atol=1e-6)
    assert result["approximation"] and (result["status"], result["gap"]) == ("done", None)
    assert (result["lower_bound"] is None) == ("kpca" in arguments)


def test_ltsa_can_embed_the_domains(facts):
    assert facts(f"--method decomposition {DOMAINS} --leaf-method ltsa")["quality"]["continuity"] > 0.95


@pytest.mark.parametrize("method", [f"decomposition {DOMAINS}", "landmark --landmarks 9"])
def test_a_gap_on_request_brackets_the_optimum(run, facts, exact, method):
    result = facts(f"--method {method} --certify --report r.html")

    assert result["lower_bound"] <= exact.upper_bound and exact.lower_bound <= result["upper_bound"]
    assert result["gap"] == pytest.approx(1 - result["lower_bound"] / result["upper_bound"])
    claim = re.search(r"Approximate: .* proven to be within ([\d.]+)%", Path("r.html").read_text("utf-8"))
    assert result["gap"] <= float(claim[1]) / 100 < 1.1 * result["gap"]


def test_the_ensemble_shows_its_progress_and_its_spread(run, monkeypatch):
    monkeypatch.setattr(monitor, "_SECONDS_BETWEEN_LINES", 0)
    options = "--method ensemble --trees 2 --member-size 300 --jobs 1"
    code, out, err = run(f"embed roll.npy -o out.csv {options} --report r.html")
    model = sdpca.SubtreeEnsemble(n_trees=2, member_size=300, n_jobs=1).fit(ROLL)

    assert code == 0 and "Approximate, with no bound or gap" in out
    assert re.search(r"progress: Embedded (\d+) of \1 pieces", err)
    assert Path("out.csv").read_text().startswith("axis_1,axis_2,spread\n")
    written = np.loadtxt("out.csv", delimiter=",", skiprows=1)
    np.testing.assert_allclose(written, np.c_[model.embedding_, model.spread_], atol=1e-6)
    assert "How far the members disagree" in Path("r.html").read_text("utf-8")
    assert "holds only the axes" in run("embed roll.npy -o out.npy --method ensemble --tol 0.5")[2]


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_decomposition_starts_the_exact_solver(facts):
    cold, warm = (
        facts(f"--time-limit 1e-9 {options}", code=3)
        for options in ("", f"--warm-start decomposition {DOMAINS}")
    )
    assert (cold["started_from"], warm["started_from"]) == (None, "decomposition")
    start = sdpca.DomainDecomposition("auto", leaf_size=200, n_jobs=1).fit_transform(ROLL)
    assert cold["lower_bound"] != warm["lower_bound"] == pytest.approx(np.sum(start**2), rel=0.02)


def test_a_poor_start_leaves_no_warning_on_an_exact_result(facts):
    np.save("roll.npy", np.random.default_rng(0).normal(size=(150, 6)))
    options = "--leaf-size 40 --jobs 1 -k 4 --tol 0.01"
    assert "pieces disagree" in facts(f"--method decomposition {options}")["warnings"][0]
    assert facts(f"--warm-start decomposition {options}")["warnings"] == []


def test_a_checkpoint_is_resumed_by_its_own_problem_only(run, facts, exact):
    assert facts("--checkpoint state.bin --memory-limit 1")["started_from"] is None
    resumed = facts("--checkpoint state.bin --time-limit 1e-9 --tol 0.01")
    assert resumed["started_from"] == "checkpoint"
    assert resumed["lower_bound"] == pytest.approx(exact.lower_bound, rel=0.01)

    kept = Path("state.bin").read_bytes()
    code, _, err = run("embed roll.npy -o other.npy -k 12 --checkpoint state.bin")
    assert code == 2 and "another problem" in err
    assert Path("state.bin").read_bytes() == kept and not Path("other.npy").exists()


def test_all_methods_leaves_out_those_that_would_repeat_mvu(monkeypatch):
    def pretend(name, *_):
        return method_trials.MethodTrial(method=name, status="done")

    monkeypatch.setattr(method_trials, "run_method_apart", pretend)
    with_all = sdpca.compare_methods(ROLL, member_size=599)
    assert [with_all.trial(name).status for name in ("decomposition", "ensemble")] == ["skipped", "done"]
    assert sdpca.compare_methods(ROLL, ["all", "decomposition"]).trial("decomposition").status == "done"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("roll.npy --leaf-size 200", "--leaf-size does not apply to mvu"),
        ("roll.npy --method ensemble --certify", "--certify does not apply"),
        ("roll.npy --method decomposition --leaf-method kpca --certify", "--certify does not apply"),
        ("roll.npy --method decomposition --leaf-size 5", "leaf_size must be"),
        ("roll.npy --method decomposition --scheduler nowhere", "HOST:PORT"),
        ("roll.npy --method landmark --scheduler nowhere", "--scheduler does not apply"),
        ("roll.npy --method landmark --landmarks 999", "from 2 to 200"),
        ("roll.npy --method landmark --checkpoint c", "--checkpoint does not apply"),
        ("roll.npy --warm-start decomposition --trees 2", "--trees does not apply"),
        ("roll.npy --warm-start decomposition --certify", "--certify does not apply"),
        ("roll.npy --warm-start decomposition --solver barrier", "Use --solver lowrank"),
        ("path.edges --warm-start decomposition", "needs coordinates"),
        ("roll.npy --checkpoint c --prune-shortcuts", "one graph"),
        ("roll.npy --checkpoint roll.npy", "roll.npy"),
        ("roll.npy --checkpoint out.csv", "out.csv"),
        ("roll.npy --memory-limit 1e-6", "needs at least"),
    ],
)
def test_what_cannot_work_is_refused_in_one_line(run, options, cause):
    code, out, err = run(f"embed {options} -o out.csv")

    assert (code, out, err.count("\n")) == (2, "", 1)
    assert cause in err and not Path("out.csv").exists()
