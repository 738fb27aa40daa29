"""Answers written by hand for a chain of three, and the answers of the real programs where installed."""

import shutil
import subprocess

import numpy as np
import pytest

from sdpca import Graph, export_problem, judge, neighbor_graph, unfold, write_sdpa
from sdpca.datasets import trefoil

# With node 0 at the origin the others are at 1 and 3. The variance is 14/3, and the multipliers 4/3 and 5/6.
CHAIN = Graph(3, [(0, 1), (1, 2)], [1, 2])
CSDP = "1.3333333333 0.8333333333\n1 1 1 1 1.5\n2 1 1 1 1\n2 1 1 2 3\n2 1 2 2 9\n2 2 1 1 1e-9\n"
SDPA = """SDPA start\nxVec = \n{+1.3333333333e+00,+8.3333333333e-01}\nxMat = \nNOPRINT\nyMat = \n{
{ {+1.0000000e+00,+3.0000000e+00 },\n  {+3.0000000e+00,+9.0000000e+00 }   }\n{+1.0e-09,+1.0e-09}\n}\n"""
SDPLR = (
    "dual variable 2\n-1.3333333333\n-0.8333333333\nprimal variable 1 s 2 2 2\n0.6\n1.8\n0.8\n2.4\n"
    "primal variable 2 d 2 1 1\n0\n0\nspecial majiter 3\n"
)
COMMANDS = {
    "csdp": "csdp p.dat-s a.txt",
    "dsdp5": "dsdp5 p.dat-s -save a.txt",
    "sdpa": "sdpa -ds p.dat-s -o a.txt -p settings",
    "sdplr": "sdplr p.dat-s settings none a.txt",
}
SETTINGS = {
    "sdpa": "".join(
        f"{value} x\n" for value in [100, 1e-7, 1e4, 2, -1e30, 1e30, 0.1, 0.2, 0.9, 1e-7, *["%+.16e"] * 4]
    ),
    "sdplr": "Feasibility tolerance : 1e-6\nPrint level : 0\n",
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\n\n"])
@pytest.mark.parametrize("text", [CSDP, SDPA, SDPLR], ids=["csdp", "sdpa", "sdplr"])
def test_each_format_is_known_by_its_contents(tmp_path, text, ending):
    (tmp_path / "answer").write_bytes(text.replace("\n", ending).encode())
    found = judge(CHAIN, answer="answer", tol=1e-6)

    assert (found.status, found.lower_bound) == ("solved", pytest.approx(14 / 3))
    np.testing.assert_allclose(found.multipliers, [4 / 3, 5 / 6], rtol=1e-6)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("x,y\n1,2\n", "no answer file"),
        (CSDP[:-16], "cut short"),
        (CSDP.replace("2 1 2 2 9", "2 1 900000 900000 9"), "does not fit"),
        ("1 " + CSDP, "3 multipliers"),
        (CSDP.replace("1 2 3", "1 2 nan"), "NaN"),
        (SDPA[:-60], "cut short"),
        (SDPA.partition("yMat")[0] + "yMat = \nNOPRINT\n", "not to print"),
        (SDPLR.partition("0.8\n2.4")[0], "cut short"),
        (SDPLR.replace("variable 2\n", "variable 200\n"), "cut short"),
    ],
)
def test_a_faulty_answer_names_its_cause(tmp_path, text, cause):
    (tmp_path / "answer").write_text(text)
    with pytest.raises(ValueError, match=f"^answer: .*{cause}"):
        judge(CHAIN, answer="answer")


def test_the_four_digits_that_sdpa_prints_by_default_are_pointed_out(tmp_path):
    (tmp_path / "answer").write_text(SDPA.replace("3333333333e", "333e"))
    with pytest.warns(UserWarning, match="few digits"):
        assert judge(CHAIN, answer="answer").status == "solved"


def test_the_plain_form_records_its_constraints_and_an_assumption_is_named(tmp_path):
    write_sdpa(CHAIN, "p.dat-s", constraints="soft", penalty=1.2)
    (tmp_path / "answer").write_text(CSDP.replace("1.3333333333", "9"))
    with pytest.raises(ValueError, match=r"exported with penalty=1\.2"):
        judge(CHAIN, answer="answer", problem="p.dat-s", penalty=3)
    with pytest.warns(UserWarning, match="plain form, under inequality"):
        judge(CHAIN, answer="answer")


def test_the_recorded_scaling_is_undone(tmp_path):
    chain = Graph(3, CHAIN.edges, 1e6 * CHAIN.lengths)
    export = export_problem(chain, "p.sdplr", constraints="soft", penalty=50)
    lengths = chain.lengths / export.unit
    multipliers = np.array([4 / 3, 5 / 6]) * lengths * export.unit**2 / export.objective_factor
    places = np.array([-4, -1, 5]) / 3 * lengths[0]
    lines = ["dual variable 3", *multipliers, 0, "primal variable 1 s 3 3 1", *places]
    (tmp_path / "answer").write_text("".join(f"{line}\n" for line in lines))
    found = judge(chain, answer="answer", problem="p.sdplr")

    assert (found.status, found.upper_bound) == ("solved", pytest.approx(14e12 / 3, rel=1e-4))


@pytest.mark.parametrize(
    ("graph", "options", "change", "cause"),
    [
        (Graph(3, CHAIN.edges, [2, 1]), {}, ("", ""), "other lengths"),
        (CHAIN, {"constraints": "soft"}, ("", ""), "constraints='inequality', not 'soft'"),
        (CHAIN, {}, ("format 2", "format 3"), "Upgrade"),
        (CHAIN, {}, ('"unit"', '"size"'), "damaged"),
        (CHAIN, {}, ("sdpca export", "other"), "no problem that sdpca exported"),
    ],
)
def test_another_problem_is_refused(tmp_path, graph, options, change, cause):
    export_problem(CHAIN, path := tmp_path / "p.dat-s", form="dense")
    path.write_text(path.read_text().replace(*change))
    (tmp_path / "answer").write_text(CSDP)
    with pytest.raises(ValueError, match=cause):
        judge(graph, answer="answer", problem=path, **options)


@pytest.mark.filterwarnings("ignore:The data's radius")
@pytest.mark.parametrize(
    ("form", "scale", "options"),
    [
        ("plain", 0.3, {}),
        ("sparse", 1e-7, {}),
        ("dense", 1e7, {"constraints": "equality", "max_shrink": 0.2}),
        ("sparse", 1e7, {"constraints": "soft", "penalty": 1.5}),
    ],
)
@pytest.mark.parametrize("program", COMMANDS)
def test_a_program_s_answer_proves_the_same_optimum(tmp_path, program, form, scale, options):
    if (program, form) == ("sdplr", "plain"):
        pytest.skip("SDPLR is slow without scaling")
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")
    points = scale * trefoil(24)[0]
    graph = neighbor_graph(np.r_[points, points[:2]], 6)
    if form == "plain":
        write_sdpa(graph, "p.dat-s")
    else:
        export_problem(graph, "p.dat-s", form=form, **options)
    (tmp_path / "settings").write_text(SETTINGS.get(program, ""))
    subprocess.run(COMMANDS[program].split(), capture_output=True, check=False)
    found = judge(graph, answer="a.txt", problem="p.dat-s", tol=1e-2 if program == "sdplr" else 1e-4)

    assert found.status == "solved"
    assert found.lower_bound == pytest.approx(unfold(graph, tol=1e-5, **options).upper_bound, rel=found.tol)
