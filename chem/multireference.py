"""The multireference diagnostics by name, their cutoffs, and what they add up to."""

from collections.abc import Mapping

#: By the cheapest method that gives them.
DIAGNOSTICS = {
    "dft": ("b1", "a25_pbe", "i_nd_pbe", "r_nd_pbe", "i_nd_b3lyp", "r_nd_b3lyp"),
    "mp2": ("n_homo_mp2", "n_lumo_mp2"),
    "ccsd": ("t1", "d1", "largest_t1"),
    "ccsd(t)": ("d2", "pct_tae", "pct_ecorr"),
    "casscf": ("c0_squared", "n_homo_cas", "n_lumo_cas"),
}
LABELS = {
    "b1": "B1", "a25_pbe": "A25[PBE]", "i_nd_pbe": "I_ND[PBE]", "r_nd_pbe": "r_ND[PBE]", "i_nd_b3lyp": "I_ND[B3LYP]",
    "r_nd_b3lyp": "r_ND[B3LYP]", "n_homo_mp2": "n_HOMO[MP2]", "n_lumo_mp2": "n_LUMO[MP2]", "t1": "T1", "d1": "D1",
    "largest_t1": "max t1", "d2": "D2", "pct_tae": "%TAE[(T)]", "pct_ecorr": "%Ecorr[(T)]", "c0_squared": "C0²",
    "n_homo_cas": "n_HOMO[CAS]", "n_lumo_cas": "n_LUMO[CAS]",
}  # fmt: skip

_ORGANIC = {"t1": 0.02, "d1": 0.05, "pct_tae": 5.0, "b1": 10.0, "a25_pbe": 0.30, "d2": 0.18, "c0_squared": 0.90}
_SEVERE = {"pct_tae": 10.0, "a25_pbe": 0.50}
_OPEN_SHELL_T1 = 0.045
_METAL = {"t1": 0.05, "d1": 0.15, "pct_tae": 10.0, "b1": 10.0}  # Jiang, DeYonker and Wilson (2012)
#: Percentage points of %Ecorr[(T)] between two states, past which their errors no longer cancel. ccladder's own.
IMBALANCE = 2.0
#: The standard deviation of C0² over active spaces, past which none is trusted (Duan, Chu, Nandy and Kulik, 2022).
C0_SCATTER = 0.1


def cutoffs(metal: bool, multiplicity: int) -> dict[str, float]:
    """Multireference character is above these, but below that of C0²."""
    return _METAL if metal else _ORGANIC | ({"t1": _OPEN_SHELL_T1} if multiplicity > 1 else {})


def exceeded(found: Mapping[str, float], metal: bool, multiplicity: int) -> list[str]:
    return [
        name
        for name, limit in cutoffs(metal, multiplicity).items()
        if name in found and (found[name] < limit if name == "c0_squared" else abs(found[name]) > limit)
    ]


def verdict(found: Mapping[str, float], metal: bool, multiplicity: int) -> str:
    limits, past = cutoffs(metal, multiplicity), exceeded(found, metal, multiplicity)
    tested = [name for name in limits if name in found]
    kind = "3d metals" if metal else "main-group molecules"
    if not tested:
        return "No verdict: none of its diagnostics has a cutoff."
    if not past:
        weak = "" if "t1" in found else " Coupled cluster would tell more surely."
        return f"Single-reference: {len(tested)} of {len(tested)} diagnostics are within the cutoffs for {kind}.{weak}"
    severe = not metal and any(abs(found.get(name, 0)) > limit for name, limit in _SEVERE.items())
    reasons = ", ".join(f"{LABELS[name]} is {found[name]:.3g} (cutoff {limits[name]:g})" for name in past)
    if severe or len(past) >= max(len(tested) / 2, min(len(tested), 2)):
        return f"Multireference: {reasons}. Do not trust CCSD(T) to 1 kcal/mol."
    return f"Borderline: {reasons}, and {len(tested) - len(past)} others are within the cutoffs for {kind}."
