"""That each argument reaches the solvers. Their mathematics is tested in C."""

import numpy as np
import pytest

import voxkern

pytestmark = pytest.mark.usefixtures("context")

SCAN = voxkern.Scan(np.arange(15) * 24, 200, 300)
VOLUME = voxkern.Grid.centred((40, 1, 40))
DETECTOR = voxkern.Grid.centred((len(SCAN), 1, 50), 1.5)
DISC = [voxkern.Ellipsoid(1, (2, 0, -1), (14, 99, 12))]
SOLVERS = [voxkern.cgls, voxkern.tv]


def views():
    return voxkern.project_phantom(DISC, SCAN, DETECTOR)


def run(solver, projections=None, **options):
    states = []
    given = views() if projections is None else projections
    return np.asarray(solver(given, SCAN, VOLUME, progress=states.append, **options)), states


def test_total_variation_is_nearer_to_the_disc_than_least_squares():
    truth = np.asarray(voxkern.draw_phantom(DISC, VOLUME))
    plain, smooth = (run(solver)[0] for solver in SOLVERS)
    assert np.abs(smooth - truth).mean() < 0.5 * np.abs(plain - truth).mean()
    assert plain.min() < 0 <= smooth.min()
    assert run(voxkern.cgls, positive=True)[0].min() == 0
    assert run(voxkern.tv, positive=False, iterations=20)[0].min() < 0


def test_lambda_is_the_weight_times_the_strength():
    def weight(**options):
        return run(voxkern.tv, iterations=1, **options)[1][0].tv_weight

    assert weight(tv_strength=2) == 2 * weight() > 0
    assert weight(tv_weight=3, tv_strength=2) == 6


@pytest.mark.parametrize("solver", SOLVERS)
def test_stopping_rules_and_a_start(solver):
    volume, states = run(solver, iterations=6)
    assert [state.iterations for state in states] == [1, 2, 3, 4, 5, 6]
    assert len(run(solver, target_residual=states[1].residual)[1]) == 2
    assert len(run(solver, tolerance=states[1].change)[1]) == 2
    assert run(solver, iterations=1, start=volume)[1][0].residual < 0.5 * states[0].residual
    with pytest.raises(ValueError, match="iterations"):
        run(solver, iterations=0)


@pytest.mark.parametrize("solver", SOLVERS)
def test_a_pixel_of_no_weight_is_left_out(solver):
    weights = np.ones(DETECTOR.shape, np.uint8)
    weights[..., 20] = 0
    spoilt = voxkern.Image(np.where(weights, np.asarray(views()), np.nan)).with_grid(DETECTOR)
    expected = run(solver, iterations=3, weights=weights)[0]
    assert np.array_equal(run(solver, spoilt, iterations=3, weights=weights)[0], expected)


@pytest.mark.parametrize("solver", [*SOLVERS, voxkern.sart])
def test_memory_and_further_devices(solver):
    other = voxkern.Context(backend="opencl")
    shared = run(solver, iterations=2, more_contexts=[other])[0]
    assert np.allclose(shared, run(solver, iterations=2)[0], atol=1e-4)
    assert other.counters()["launches"] > 0
    with pytest.raises(MemoryError, match="allowed is 1000"):
        run(solver, memory=1000)
