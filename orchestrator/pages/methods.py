"""A campaign's methods, as a paragraph for a paper. It says only what the campaign did, and cites only what it used."""

from dataclasses import dataclass
from typing import Any

from ccladder.chem.levels import EXTERNAL
from ccladder.orchestrator.wording import STRATEGIES, by_hand, number

#: How each work is cited, the rest of its entry, and its DOI.
_WORKS = {
    "pyscf": ("Sun et al., 2026", "J. Chem. Phys. 165, 102502", "10.1063/5.0337441"),
    "ccsd(t)": ("Raghavachari et al., 1989", "Chem. Phys. Lett. 157, 479", "10.1016/S0009-2614(89)87395-6"),
    "cbs": ("Helgaker et al., 1997", "J. Chem. Phys. 106, 9639", "10.1063/1.473863"),
    "fno": ("Taube and Bartlett, 2008", "J. Chem. Phys. 128, 164101", "10.1063/1.2902285"),
    "cc-p": ("Dunning, 1989", "J. Chem. Phys. 90, 1007", "10.1063/1.456153"),
    "def2": ("Weigend and Ahlrichs, 2005", "Phys. Chem. Chem. Phys. 7, 3297", "10.1039/B508541A"),
    "xtb": ("Bannwarth et al., 2019", "J. Chem. Theory Comput. 15, 1652", "10.1021/acs.jctc.8b01176"),
    "becke": ("Becke, 1993", "J. Chem. Phys. 98, 5648", "10.1063/1.464913"),
    "b3lyp": ("Stephens et al., 1994", "J. Phys. Chem. 98, 11623", "10.1021/j100096a001"),
    "geometric": ("Wang and Song, 2016", "J. Chem. Phys. 144, 214108", "10.1063/1.4952956"),
    "cbh": ("Swain et al., 2025", "Pure Appl. Chem. 97(11)", ""),
    "g4mp2": ("Curtiss et al., 2007", "J. Chem. Phys. 127, 124105", "10.1063/1.2770701"),
    "smd": ("Marenich et al., 2009", "J. Phys. Chem. B 113, 6378", "10.1021/jp810292n"),
    "she": ("Isse and Gennaro, 2010", "J. Phys. Chem. B 114, 7894", "10.1021/jp100402x"),
    "ferrocene": ("Pavlishchuk and Addison, 2000", "Inorg. Chim. Acta 298, 97", "10.1016/S0020-1693(99)00407-7"),
    "transfer": ("Duan et al., 2022", "Chem. Sci. 13, 4962", "10.1039/D2SC00393G"),
    "latent": ("Janet et al., 2019", "Chem. Sci. 10, 7913", "10.1039/C9SC02298H"),
}
#: The works that a level calls for, by what its name contains.
_IN_A_LEVEL = {
    "fno": ["fno"], "ccsd(t)": ["ccsd(t)"], "b3lyp": ["becke", "b3lyp"], "xtb": ["xtb"], "cbh": ["cbh"],
    "cc-p": ["cc-p"], "dz": ["cc-p"], "cbs": ["cc-p", "cbs"], "def2": ["def2"], "g4mp2": ["g4mp2"],
}  # fmt: skip
_SPELLINGS = {
    "XTB": "xTB", "DEF2": "def2", "CC-P": "cc-p", "AUG-": "aug-", "G4MP2": "G4(MP2)", "CBH2": "CBH-2",
    "+DIAGNOSTICS": "",
}  # fmt: skip
_ENDINGS = {"target-met": "was met", "budget-spent": "was not shown to be met"}
_PROPERTIES = {"ip": "ionisation energy", "ea": "electron affinity", "energy": "total energy"}


@dataclass(frozen=True)
class Methods:
    paragraph: str
    references: list[str]


class _Citations:
    def __init__(self) -> None:
        self.used: dict[str, None] = {}

    def __call__(self, *keys: str) -> str:
        """Each work is cited once."""
        new = dict.fromkeys(key for key in keys if key not in self.used)
        self.used |= new
        return f" ({'; '.join(_WORKS[key][0] for key in new)})" if new else ""

    def level(self, name: str) -> str:
        if name.startswith(EXTERNAL):
            return f"{name.removeprefix(EXTERNAL)}, from another program"
        written = name.upper()
        for upper, usual in _SPELLINGS.items():
            written = written.replace(upper, usual)
        return written + self(*(key for part, keys in _IN_A_LEVEL.items() if part in name for key in keys))


def _listed(names: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def methods(status: dict[str, Any], overview: dict[str, Any]) -> Methods:
    """`overview` has the campaign's spec."""
    cite, spec, versions = _Citations(), overview["spec"], overview.get("versions", {})
    words = [_PROPERTIES.get(word, word) for word in (status["property"] or "value").split("-")]
    program = f"ccladder {versions.get('ccladder', '')}".strip()
    sentences = [f"The {' '.join(words)} of each of {status['candidates']['total']:,} candidates came from {program}."]
    sentences += _replayed(spec) if spec["replay"] else _computed(status, overview, cite)
    sentences += _learned(status, spec, cite) + _outcome(status, overview)
    entries = sorted(_WORKS[key] for key in cite.used)
    return Methods(" ".join(sentences), [f"{who}. {where}." + (doi and f" doi:{doi}") for who, where, doi in entries])


def _replayed(spec: dict[str, Any]) -> list[str]:
    cheap = _listed([*spec["cheap"], *(spec["ladder"] or ())])
    source = f"No calculation was run: reference values were looked up in the column {spec['reference']} of a table"
    return [f"{source}, and cheaper ones in {cheap}." if cheap else f"{source}."]


def _computed(status: dict[str, Any], overview: dict[str, Any], cite: _Citations) -> list[str]:
    spec, versions = overview["spec"], overview.get("versions", {})
    reference, ladder = spec["reference"].partition("//")[0], spec["ladder"] or []
    ladder = [rung["level"] for rung in status["rungs"] if rung["done"] and rung["level"] in ladder]
    levels = " ".join([reference, *ladder])
    sentences = [f"The reference level was {cite.level(reference)}."]
    if "/cbs" in reference:
        limit = "the MP2 basis-set limit, from quadruple-zeta Hartree–Fock energies and the X⁻³ extrapolation of "
        limit += "triple- and quadruple-zeta correlation energies"
        added = "" if reference.startswith("mp2") else "the double-zeta result plus a correction to "
        relativistic = "; DK adds scalar relativity, and core-valence functions on metals" * ("cbs-dk" in reference)
        sentences.append(f"CBS stands for {added}{limit}{relativistic}.")
    geometries = [
        "taken as given" if name == "as given" else f"optimised with {cite.level(name)}"
        for name in filter(None, status["geometry"].split(" or "))
    ]
    if geometries:
        optimiser = f", using geomeTRIC{cite('geometric')}" if "/" in status["geometry"] else ""
        sentences.append(f"Its geometries were {' or '.join(geometries)}{optimiser}.")
    if overview.get("fixed_helium"):
        sentences.append("In complexes with helium, that and the metal were held in place.")
    if ladder:
        sentences.append(_rungs(ladder, overview.get("geometries", {}), cite))
    if "/tz-dz" in levels:
        sentences.append("TZ-DZ stands for cc-pVTZ on metals, P and S, and cc-pVDZ elsewhere.")
    if "/dz" in levels:
        sentences.append("DZ stands for cc-pVDZ, augmented for anions and with core potentials for heavy atoms.")
    if spec["cheap"]:
        sentences.append(f"Values of {_listed(spec['cheap'])} were supplied for the model to correct.")
    if spec["solvent"]:
        sentences.append(_solvated(status["electrode"], cite))
    if "/" in levels + status["geometry"] or "g4mp2" in levels or spec["solvent"]:
        pyscf = f"PySCF {versions.get('pyscf', '')}".strip()
        correlated = "mp2" in levels or "ccsd" in levels
        core = ", and frozen-core correlation energies from ccladder's own code" if correlated else ""
        sentences.append(f"Integrals and self-consistent fields came from {pyscf}{cite('pyscf')}{core}.")
    return sentences + ([f"{status['conditions']}."] if status.get("conditions") else [])


def _rungs(ladder: list[str], geometries: dict[str, list[str]], cite: _Citations) -> str:
    text = f"Below it lay {_listed([cite.level(name) for name in ladder])}"
    unstated = [name for name in ladder if "//" not in name]
    used = sorted({found for name in unstated for found in geometries.get(name, ())})
    where = " or ".join("the given" if name == "as given" else cite.level(name) for name in used)
    return f"{text}, at {where} geometries{' where none is named' * (unstated != ladder)}." if used else f"{text}."


def _solvated(electrode: str, cite: _Citations) -> str:
    model = f"SMD{cite('smd')} at {cite.level('b3lyp/def2-svp')}, or def2-SVPD where a state is an anion"
    named = electrode != "vacuum" and not electrode.endswith(" V")
    scale = cite(*["she"] * named, *["ferrocene"] * ("Fc" in electrode))
    text = f"Solvation energies came from {model}, at {cite.level('gfn2-xtb')} or given geometries"
    return f"{text}, and the electrode's potential from the literature{scale}." if scale else f"{text}."


def _learned(status: dict[str, Any], spec: dict[str, Any], cite: _Citations) -> list[str]:
    counts = status["candidates"]
    if not (counts["predicted"] + counts["extrapolated"] and counts["computed"] + counts["imported"]):
        return []
    what = "the correction from the cheaper levels to the reference" if status["ladder"] else "the reference values"
    earlier = ", starting from the model of an earlier campaign" * bool(spec.get("start_from"))
    learner, selection = STRATEGIES[spec["strategy"]]
    return [
        f"{learner[0].upper()}{learner[1:]} learned {what}{cite('transfer')}{earlier}.",
        f"After a random start (seed {spec['seed']}), candidates for the reference were {selection}.",
        f"The 90% intervals follow from distances in the model's latent space{cite('latent')}, scaled by the errors of "
        "forecasts that were recorded before their values were computed.",
    ]


def _outcome(status: dict[str, Any], overview: dict[str, Any]) -> list[str]:
    counts, error, units = status["candidates"], status["error"], status["units"]
    fates = {
        "computed": "at the reference level",
        "imported": "imported",
        "predicted": "predicted",
        "extrapolated": "extrapolated (outside the error estimate)",
        "pending": "still to come",
        "failed": "missing",
    }
    shares = [f"{fate} for {counts[source]:,}" for source, fate in fates.items() if counts[source]]
    sentences = [f"The value is {_listed(shares)} of the candidates."]
    if counts["predicted"] and error["estimate"] is not None:
        text = f"The mean absolute error against the reference over {error['covers']:,} candidates, with reference "
        text += f"values counting as zero, was estimated at {number(error['estimate'])} {units}"
        if error["upper_bound"] is not None:
            text += f". A random audit put it at no more than {number(error['upper_bound'])} {units}"
            text += " (ccladder's own bound, nominally 95%)"
        sentences.append(f"{text}.")
    if status["target"]:
        met = _ENDINGS.get(status["state"], "is not met yet")
        sentences.append(f"The target of {number(status['target'])} {units} {met}.")
    if (hits := status.get("hits")) and hits["expected_missed"] is not None:
        doubts = f"{hits['expected_missed']:.1f} expected to be missed and {hits['expected_false']:.1f} to be false"
        sentences.append(f"The screen ({hits['find']}) gave {hits['count']:,} hits, with {doubts}.")
    if (scored := overview["coverage"])["count"] and scored["calibrated"]:
        sentences.append(f"Of {scored['count'][-1]:,} tested intervals, {scored['share'][-1]:.0%} held.")
    if status["core_seconds"]:
        besides = ", besides the reference" * by_hand(status)
        took = "took" if status["state"] in _ENDINGS else "has so far taken"
        sentences.append(f"The campaign {took} {number(status['core_seconds'] / 3600)} core-hours{besides}.")
    return sentences
