import importlib
from pathlib import Path

import numpy as np
import pytest
from matplotlib.image import imread

pytestmark = pytest.mark.slow


@pytest.fixture
def load(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "examples" / "gp_mrac")
    return importlib.import_module


def test_the_short_comparison_favours_gp_mrac_outside_the_domain(load, tmp_path):
    trials = load("compare").main(["--short", "--plot", str(tmp_path / "flights.png")])

    for scenario, by_name in trials.items():
        scores = {name: only.scores for name, (only,) in by_name.items()}
        unadapted = scores.pop("No adaptation")
        assert all(each.tracking < unadapted.tracking / 4 for each in scores.values())
        assert scores["GP-MRAC"].model < scores["RBF"].model / 4
        is_inside = np.abs(by_name["RBF"][0].flight.states).max(axis=1) <= load("elements").DOMAIN
        assert np.all(is_inside == (scenario == "inside"))
    outside = trials["outside"]
    assert outside["GP-MRAC"][0].scores.tracking < outside["RBF"][0].scores.tracking / 2
    assert imread(tmp_path / "flights.png").std() > 0


def test_a_plot_that_cannot_be_written_is_refused_before_flying(load, tmp_path, capsys):
    with pytest.raises(SystemExit):
        load("compare").main(["--plot", str(tmp_path / "missing" / "flights.png")])
    printed = capsys.readouterr()
    assert "does not exist" in printed.err
    assert not printed.out


def test_the_sweep_picks_the_gain_that_adapts(load):
    grid = {"bandwidth": (1,), "gain": (0, 100, 1)}
    assert load("sweep").tune("RBF", grid, "inside", short=True) == {"bandwidth": 1, "gain": 100}


def test_refining_reaches_a_minimum_far_outside_the_grid(load):
    best = load("sweep").refine(
        lambda values: 1 + np.sum(np.log(np.divide(values, (500, 0.02))) ** 2), (1, 1)
    )
    np.testing.assert_allclose(best, (500, 0.02), rtol=0.25)


def test_the_short_sweep_tunes_all_that_is_compared(load, capsys):
    sweep = load("sweep")
    sweep.main(["--short"])
    printed = capsys.readouterr().out
    for scenario, by_name in load("compare").TUNED.items():
        for name, settings in by_name.items():
            assert f"Best for {name}, {scenario}" in printed
            assert settings.keys() == sweep.GRIDS[name].keys()


def test_without_noise_samples_are_true_and_cancelling_them_tracks_exactly(load, monkeypatch):
    wing_rock, samples = load("wing_rock"), []
    monkeypatch.setattr(wing_rock, "SENSOR_NOISE", 0.0)

    class Oracle:
        def output(self, state):
            return wing_rock.uncertainty(*state)

        def learn(self, state, error, sample):
            samples.append(sample)

    flight = wing_rock.fly(Oracle(), "outside", 2.0, seed=0)
    np.testing.assert_allclose(flight.states, flight.references, atol=1e-12)
    states, estimates = map(np.array, zip(*samples[wing_rock.WINDOW - 1 :], strict=True))
    assert np.ptp(estimates) > 0.3
    np.testing.assert_allclose(estimates, wing_rock.uncertainty(*states.T), atol=0.01)
