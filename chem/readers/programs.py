"""The energies in an output of ORCA, Gaussian or Psi4.

cclib reads the sections, but is shown only those that are needed. That is many times faster than its own pass over
every line, which also stops at the SCF table of ORCA 6 and at the version line of conda-forge's Psi4.
"""

import io
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from ccladder.chem.elements import element
from ccladder.chem.errors import InputError
from ccladder.chem.geometry import Geometry
from ccladder.chem.properties import State

#: Those of ORCA's keywords that change an energy. The rest steer the job.
_ORCA_METHOD = re.compile(
    r"(ri-|dlpno-)?(scs-|sos-)?(hf|hf-3c|mp[23]|(ccsd|qcisd|cepa)\S*)|\S*(lyp|pbe|tpss|scan|b97|b95|pw91|p86|xtb)\S*"
    r"|bp|m06\S*|mn1\d\S*|am1|pm3|d[234]\S*|(cpcm|smd)\S*|zora|dkh2?|x2c"
)
_LONGEST_SECTION = 2**17  # characters


@dataclass(frozen=True)
class Energy:
    level: str
    state: State
    geometry: Geometry
    hartrees: float
    optimised: bool = False


def _hartrees(electronvolts: float) -> float:
    from cclib.parser.utils import convertor

    return convertor(electronvolts, "eV", "hartree")


def _orca(parser: Any, line: str) -> tuple[str, float] | None:
    """cclib's energies leave out gCP and the MP2 part of a double hybrid, which ORCA's final one has."""
    if match := re.match(r"\| *\d+> *!([^#]*)", line):  # cclib's reading of the input fails on valid ones
        parser.metadata["keywords"] = parser.metadata.get("keywords", []) + match[1].split()
    if not line.startswith("FINAL SINGLE POINT ENERGY"):
        return None
    if "not fully converged" in line:
        raise InputError("its SCF did not converge")
    words = {word.lower() for word in parser.metadata.get("keywords", ())}
    methods = sorted(filter(_ORCA_METHOD.fullmatch, words), key=lambda word: (bool(re.match(r"d[234]", word)), word))
    return "-".join(methods) or ("dft" if parser.is_DFT else "hf"), float(line.split()[4])


def _gaussian(parser: Any, line: str) -> tuple[str, float] | None:
    """The name of a method says nothing of a solvent, and the next job of a file may have none, or an unnamed basis."""
    if " Multiplicity =" in line:
        parser.medium = ""
    elif match := re.match(r" Solvent +: ([^\s:]+), Eps", line):
        parser.medium = f"-pcm({match[1]})"
    elif "General basis read" in line:
        parser.metadata.pop("basis_set", None)
    found = _gaussian_energy(parser, line)
    return found and (found[0] + parser.medium, found[1])


def _gaussian_energy(parser: Any, line: str) -> tuple[str, float] | None:
    if match := re.search(r"SCF Done: +E\((?:RO|R|U)?(\S+)\)" if parser.mult > 1 else r"SCF Done: +E\(.(\S+)\)", line):
        parser.functional = match[1]
        return match[1], _hartrees(parser.scfenergies[-1])
    if match := re.match(r" E2\((\S+)\) = .* E\(\1\) = +(\S+)", line):  # a double hybrid, with its MP2 part
        return parser.functional, float(match[2].replace("D", "E"))
    if "EUMP2" in line and hasattr(parser, "mpenergies"):
        return "mp2", _hartrees(parser.mpenergies[-1][0])
    if ("E(CORR)=" in line or "T5(CCSD)" in line) and hasattr(parser, "ccenergy"):
        return parser.metadata["methods"][-1].replace("-T", "(t)"), parser.ccenergy
    return None


def _psi4(parser: Any, line: str) -> tuple[str, float] | None:
    if "Final Energy:" in line:
        parser.functional = parser.metadata.get("functional", "dft") if "KS " in line else "hf"
        return parser.functional, _hartrees(parser.scfenergies[-1])
    if "@Final double-hybrid" in line:
        return parser.functional, float(line.split()[-1])
    if "DF-MP2 Energies" in line or "MP2 Total Energy (a.u.)" in line:
        return ("mp2", _hartrees(parser.mpenergies[-1][0])) if parser.functional == "hf" else None
    return (parser.metadata["methods"][-1], _hartrees(parser.ccenergies[-1])) if "* CCSD" in line else None


@dataclass(frozen=True)
class _Program:
    name: str
    banner: str
    #: Text in the first line of each section that cclib is shown, separated by |.
    sections: str
    energy: Callable[[Any, str], tuple[str, float] | None]
    finished: str
    optimised: str
    #: After this come displaced geometries, which must not replace the real one.
    displaced: str = "\0"
    unconverged: str = "\0"
    #: Text of the jobs whose last energy is not that of a ground state at rest, separated by |.
    unsuitable: str = "\0"


_PROGRAMS = (
    _Program(
        "ORCA",
        "O   R   C   A",
        "> !|utilizes the basis:| Total Charge  | Density Functional  |CARTESIAN COORDINATES (ANGSTROEM)"
        "|FINAL SINGLE POINT ENERGY",
        _orca,
        "ORCA TERMINATED NORMALLY",
        "THE OPTIMIZATION HAS CONVERGED",
        unconverged="The optimization did not converge",
        unsuitable="TD-DFT TOTAL ENERGY|ROCIS CALCULATION|ORCA-CASSCF|RELAXED SURFACE SCAN|Parameter Scan Calc",
    ),
    _Program(
        "Gaussian",
        "Gaussian, Inc.",
        " Multiplicity =| Standard basis:|Input orientation:|Z-Matrix orientation:|Standard orientation:| SCF Done:"
        "|EUMP2| E(CORR)=| T5(CCSD)=| E2(| Solvent              :|General basis read",
        _gaussian,
        "Normal termination of Gaussian",
        "Stationary point found",
        displaced="Numerically differentiating",
        unsuitable="Potential Surface Scan|potential surface scan|Trajectory summary",
    ),
    _Program(
        "Psi4",
        "Psi4: An Open-Source Ab Initio",
        "==> Geometry <==|==> Primary Basis <==|==> DFT Potential <==|==> Post-Iterations <=="
        "|==> Integral Setup <==|Geometry (in "
        "|Basis Set:|Composite Functional:|Final Energy:|DF-MP2 Energies|MP2 Total Energy (a.u.)|* CCSD total energy"
        "|* CCSD(T) total energy|@Final double-hybrid",
        _psi4,
        "Psi4 exiting successfully",
        "Final optimized geometry",
        displaced="Using finite-differences of gradients",
    ),
)


def _places(text: str, words: str) -> Iterator[int]:
    """Where each line with these words begins."""
    at = text.find(words)
    while at >= 0:
        yield text.rfind("\n", 0, at) + 1
        at = text.find(words, at + 1)


def read_energies(text: str) -> list[Energy] | None:
    """The last energy of each level and state. None: this is not an output of these programs."""
    program = next((program for program in _PROGRAMS if program.banner in text[:50_000]), None)
    if program is None:
        return None
    sections = (*program.sections.split("|"), program.optimised)
    starts = sorted({place for words in sections for place in _places(text, words)})
    if text.rfind(program.finished) < max(starts, default=0) or program.unconverged in text:
        raise InputError(f"{program.name} did not finish normally")
    if any(words in text for words in program.unsuitable.split("|")):
        raise InputError("it is a scan, a trajectory, or an excited-state or CASSCF job, so its energy is not used")
    try:
        return _energies(program, text, starts)
    except (InputError, ImportError):
        raise
    except Exception as error:  # cclib has no error of its own
        raise InputError(f"cclib cannot read it: {type(error).__name__} {error}".strip()) from None


def _energies(program: _Program, text: str, starts: list[int]) -> list[Energy]:
    import cclib.parser

    parser = getattr(cclib.parser, program.name)(io.StringIO())
    parser.before_parsing()
    parser.mult, parser.functional, parser.medium = 1, "hf", ""
    parser.fupdate = parser.cupdate = 0  # for a progress bar
    displaced = text.find(program.displaced) % (len(text) + 1)
    found: dict[tuple[str, State], Energy] = {}
    positions, optimised = list[Any](), set()
    for start in starts:
        lines = (match[0] for match in re.compile(r".*\n").finditer(text, start, start + _LONGEST_SECTION))
        line = next(lines)
        if program.optimised in line:
            optimised.add(State(parser.charge, parser.mult))
            continue
        parser.extract(lines, line)
        for name in ("inputcoords", "atomcoords"):
            positions = vars(parser).pop(name, [positions])[-1]
        if energy := program.energy(parser, line):
            level = f"{energy[0]}/{parser.metadata.get('basis_set', '')}".lower().rstrip("/")
            geometry = Geometry.of([element(str(number)) for number in parser.atomnos], positions)
            state = State(parser.charge, parser.mult)
            if start < displaced or (level, state) not in found:
                found[level, state] = Energy(level, state, geometry, float(energy[1]))
    return [replace(energy, optimised=energy.state in optimised) for energy in found.values()]
