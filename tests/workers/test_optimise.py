import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tblite.interface import Calculator

from ccladder.chem.conformers import low_conformers
from ccladder.chem.geometry import BOHR
from ccladder.chem.xtb import XtbError
from ccladder.workers.structures.optimise import minimise, xtb_surface
from ccladder.workers.structures.surrogate import Correction
from ccladder.workers.structures.vibrations import frequencies
from ccladder.workers.workspace import Checkpoint


class Gfn1:
    """Stands for a costly surface that is like GFN2-xTB's, but not the same."""

    def __init__(self, charge=0):
        self.charge, self.calls = charge, 0

    def __call__(self, geometry):
        self.calls += 1
        calculator = Calculator("GFN1-xTB", geometry.numbers, geometry.positions / BOHR, self.charge, self.charge)
        calculator.set("verbosity", 0)
        calculator.set("accuracy", 0.01)
        found = calculator.singlepoint()
        return float(found.get("energy")), found.get("gradient")


def no_answer(geometry):
    raise XtbError("GFN2-xTB failed")


@settings(max_examples=20, derandomize=True)
@given(st.integers(0, 1000), st.integers(1, 4))
def test_a_correction_has_the_last_gradient_and_is_the_slope_of_its_energy(seed, count):
    random, rest = np.random.default_rng(seed), np.array([0, 0, 0, 0, 0, 2.3, 1.8, 0, -1.0, -1.7, 0.4, -1.0])
    positions, gradients = rest + random.normal(0, 0.1, (count, 12)), random.normal(0, 0.01, (count, 12))
    correction = Correction("COHH", positions, gradients)
    np.testing.assert_allclose(correction(positions[-1])[1], gradients[-1], atol=1e-9)
    slopes = [(correction(rest + step)[0] - correction(rest - step)[0]) / 2e-5 for step in 1e-5 * np.eye(12)]
    np.testing.assert_allclose(correction(rest)[1], slopes, atol=1e-5)


def test_the_corrected_surface_leads_to_geometrics_minimum_in_fewer_gradients():
    saved = 0
    for smiles, charge in [("CCO", 0), ("COC=O", 1), ("C=C", 1), ("O=C=O", 0), ("N#N", 1)]:
        start, plain, helped = low_conformers(smiles)[0], Gfn1(charge), Gfn1(charge)
        expected = minimise(start, plain, Checkpoint())[1]
        geometry, energy = minimise(start, helped, Checkpoint(), cheap=xtb_surface(charge, 1 + charge))
        saved += plain.calls - helped.calls
        assert [energy, helped(geometry)[0]] == pytest.approx([expected, expected], abs=2e-5), smiles
    assert saved > 3


def test_geometric_goes_on_where_the_cheap_surface_has_no_answer():
    start = low_conformers("C=O")[0]
    found, expected = (minimise(start, Gfn1(), Checkpoint(), cheap=cheap)[1] for cheap in (no_answer, None))
    assert found == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(("cheap", "most"), [(xtb_surface(0, 1), 0.7), (no_answer, 1.2)])
def test_steps_one_way_give_the_frequencies_of_steps_both_ways(cheap, most):
    geometry = minimise(low_conformers("CC=O")[0], Gfn1(), Checkpoint(), tight=True)[0]
    plain, helped = Gfn1(), Gfn1()
    expected = frequencies(geometry, plain, Checkpoint()).arrays["frequencies"]
    found = frequencies(geometry, helped, Checkpoint(), cheap).arrays["frequencies"]
    assert expected[0] < 300
    assert found == pytest.approx(expected, abs=3)
    assert helped.calls < most * plain.calls
