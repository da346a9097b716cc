"""A candidate's provenance as text for a terminal."""

from typing import Any

from ccladder.orchestrator.commands.display import inert, labelled
from ccladder.orchestrator.wording import energy, level, numbers, span


def account(document: dict[str, Any]) -> str:
    units, model = document["units"], document["model"]
    value = document["source"]
    if document["value"] is not None:
        value = f"{energy(document['value'], units)} {units}, {value}"
    if document["lower"] != document["upper"]:
        value += f"; 90% interval {energy(document['lower'], units)} to {energy(document['upper'], units)}"
    fields = {
        "SMILES": inert(document["smiles"]),
        "Property": document["property"],
        "Value": value,
        "Level": document["level"] and inert(level(document | {"reference": document["level"]})),
        "Conditions": document["conditions"],
        "Note": document["note"] not in document["why"] and inert(document["note"]),
        "Columns": inert(numbers(document["columns"], 5)),
        "Why": inert(document["why"]),
        "Problem": document["problem"],
        "Same id": ", ".join(f"--row {row}" for row in document["namesakes"]),
    }
    if model:
        fields["Model"] = f"{model['learner']}, on {model['labels']:,} reference values; the nearest follow"
        fields["Neighbours"] = "\n".join(
            inert(f"{other['id']}  {other['smiles']}  {energy(other['value'], units)} {units}")
            for other in model["neighbours"]
        )
    if site := document["site"]:
        losses = sorted(enumerate(site["losses"]), key=lambda pair: -abs(pair[1]))[:5]
        atoms = ", ".join(f"{site['geometry']['symbols'][n]}{n + 1} {loss:.2f}" for n, loss in losses)
        fields["Charge loss"] = f"{atoms}, by {site['method']}"
    fields |= {rung: f"{reaction}  (SMILES)" for rung, reaction in document["reactions"].items()}
    blocks = [labelled(inert(document["id"]), fields)]
    seen: set[str] = set()
    return "\n\n".join(blocks + [_request(request, units, seen) for request in document["requests"]])


def _request(request: dict[str, Any], units: str, seen: set[str]) -> str:
    """A calculation that an earlier level has shown is only named."""
    outcome = request["state"] if request["value"] is None else f"{energy(request['value'], units)} {units}"
    cost = f", {span(request['core_seconds'])} of core time" if request["core_seconds"] else ""
    lines = [f"{request['level']}: {outcome} ({request['why']}{cost})", *(f"  {note}" for note in request["notes"])]
    lines += [f"  {numbers(request['extras'], 4)}"] if request["extras"] else []
    for state in request["states"]:
        parts = [f"{state['energy']:.6f} Eh", numbers(state["diagnostics"], 3), state["verdict"]]
        about = "; ".join(filter(None, parts))
        lines.append(f"  charge {state['charge']}, multiplicity {state['multiplicity']}: {about}")
    for found in request["calculations"]:
        name = "  {kind} {level} of {formula}, charge {charge}, multiplicity {multiplicity}".format_map(found)
        if found["key"] in seen:
            lines.append(f"{name}: as above")
            continue
        seen.add(found["key"])
        details = [
            numbers(found["options"], 3),
            found["energies"] and f"{numbers(found['energies'], 10)} Eh",
            numbers(found["diagnostics"], 3),
            *found["notes"],
            *(line for attempt in found["attempts"] for line in _attempt(attempt)),
            ", ".join(f"{program} {version}" for program, version in found["versions"].items()),
        ]
        lines += [name + ("" if found["done"] else ": no result"), *(f"      {text}" for text in details if text)]
    return "\n".join(map(inert, lines))


def _attempt(attempt: dict[str, Any]) -> list[str]:
    text = f"{span(attempt['core_seconds'])} and {attempt['peak_memory'] / 2**30:.1f} GB on {attempt['host']}"
    if attempt["cause"]:
        log = attempt["log_tail"].strip().splitlines()[-6:]
        return [f"{text}; {attempt['cause']}: {attempt['reason']}", *(f"  | {line}" for line in log)]
    return [f"{text}, in another campaign" if attempt["other_campaign"] else text]
