"""Facts about the elements."""

from collections.abc import Iterable

from ccladder.chem.errors import InputError

SYMBOLS = tuple(
    """H He Li Be B C N O F Ne Na Mg Al Si P S Cl Ar K Ca Sc Ti V Cr Mn Fe Co Ni Cu Zn Ga Ge As Se Br Kr
    Rb Sr Y Zr Nb Mo Tc Ru Rh Pd Ag Cd In Sn Sb Te I Xe Cs Ba La Ce Pr Nd Pm Sm Eu Gd Tb Dy Ho Er Tm Yb Lu
    Hf Ta W Re Os Ir Pt Au Hg Tl Pb Bi Po At Rn Fr Ra Ac Th Pa U Np Pu Am Cm Bk Cf Es Fm Md No Lr""".split()  # noqa: SIM905
)
NUMBER = {symbol: z for z, symbol in enumerate(SYMBOLS, start=1)}

#: The d and f blocks, whose charge and spin do not follow from a structure.
METALS = frozenset(symbol for symbol, z in NUMBER.items() if 21 <= z <= 30 or 39 <= z <= 48 or 57 <= z <= 80 or z >= 89)
D_BLOCK = frozenset(symbol for symbol in METALS if NUMBER[symbol] <= 48 or 72 <= NUMBER[symbol] <= 80)

#: The capacities of the subshells, in the order in which atoms fill them and in which cations keep them.
_ATOMS = (2, 2, 6, 2, 6, 2, 10, 6, 2, 10, 6, 2, 14, 10, 6, 2, 14, 10, 6)
_IONS = (2, 2, 6, 2, 6, 10, 2, 6, 10, 2, 6, 14, 10, 2, 6, 14, 10, 2, 6)
_IRREGULAR = {"Cr": 7, "Nb": 6, "Mo": 7, "Ru": 5, "Pd": 1, "Gd": 9}


def element(text: str) -> str:
    """The symbol that `text` names, in any letter case or as an atomic number."""
    if text.isdecimal() and 1 <= int(text) <= len(SYMBOLS):
        return SYMBOLS[int(text) - 1]
    if text.capitalize() not in NUMBER:
        raise InputError(f"{text!r} is not an element")
    return text.capitalize()


def has_metal(symbols: Iterable[str]) -> bool:
    return not METALS.isdisjoint(symbols)


def hund_multiplicity(symbol: str, charge: int) -> int:
    if not charge and symbol in _IRREGULAR:
        return _IRREGULAR[symbol]
    electrons = NUMBER[symbol] - charge
    for capacity in _IONS if charge > 0 else _ATOMS:
        if electrons <= capacity:
            break
        electrons -= capacity
    return 1 + min(electrons, capacity - electrons)
