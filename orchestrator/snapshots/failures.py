"""What has gone wrong in a campaign, grouped by cause, and the commands that mend each."""

import math
import re
import shlex
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

    from ccladder.db.records import Decision

_EXAMPLES, _LONGEST_REASON = 3, 400
_RETRY, _RESUME, _MORE_MEMORY = "retry {dir} --cause {cause}", "resume {dir}", "resume {dir} --memory {memory}GB"
_MORE = "Give each worker more, with fewer workers if need be."
#: For each cause: what happened, what to do, and the commands.
_MENDS = {
    "memory": ("ran out of memory", _MORE, [_RETRY, _MORE_MEMORY]),
    "too-large": ("too large for a worker's memory", _MORE, [_MORE_MEMORY]),
    "timeout": ("ran past the time limit", "Raise the site profile's timeout.", [_RETRY, _RESUME]),
    "lost": ("lost with a worker", "Check the nodes and the jobs' walltime.", [_RETRY]),
    "error": ("ended in an error", "Read the end of the log.", ["show {dir} {id}", _RETRY]),
    "chemistry": (
        "failed in the chemistry",
        "It would fail again. Check the structure and state, or give a value from elsewhere.",
        ["show {dir} {id}", "add {dir} FILE --values COL --units U"],
    ),
    "no-value": ("without a value in the table", "Give the values.", ["add {dir} FILE --values COL --units U"]),
    "given-up": ("given up", "Give the values.", ["add {dir} FILE"]),
    "size-limit": ("beyond --max-heavy-atoms", "To compute them too, raise it.", ["resume {dir} --max-heavy-atoms N"]),
    "input": ("not usable as given", "Add corrected rows.", ["add {dir} FILE"]),
}
#: What did not fail on a worker is stored with no cause, only a reason. These match its start, which is never the
#: user's text. A test has each one written by the code that gives it, so that a rewording there cannot pass unseen.
_REFUSALS = {
    "too-large": r"\S+ needs about [\d,.]+ GB of memory",
    "size-limit": r"it has \d+ heavy atoms, and the reference",
    "no-value": r"the table has no ",
    "given-up": r"it was given up",
    "no-fragment": r"no fragment correction",
}


@dataclass(frozen=True)
class Mend:
    title: str
    advice: str
    commands: list[str]


def failure_groups(decisions: "Iterable[Decision]", table: "pd.DataFrame") -> list[dict[str, Any]]:
    """The requests that failed, and the rows of the results that could not be requested. The largest group is first."""
    reasons: dict[str, dict[int, str]] = defaultdict(dict)
    for d in decisions:
        if d.state == "failed":  # unusable input is never requested, so it was a recipe that rejected its results
            reasons[d.detail.cause or _refusal(d.detail.notes[0], "chemistry")].setdefault(d.row, d.detail.notes[0])
    reasons.pop("no-fragment", None)  # it leaves a note on its row, and there is nothing to mend
    requested = [row for group in reasons.values() for row in group]
    refused = table[table["source"].isin(["failed", "extrapolated"])].drop(requested, errors="ignore")
    causes = {note: _refusal(note, "input") for note in refused["note"].unique()}
    for row, source, note in refused[["source", "note"]].astype(object).itertuples():
        if source == "failed" or causes[note] != "input":  # a fragment correction may stand in with nothing amiss
            reasons[causes[note]][row] = note
    return [_group(cause, rows, table) for cause, rows in sorted(reasons.items(), key=lambda pair: -len(pair[1]))]


def _refusal(reason: str, otherwise: str) -> str:
    return next((cause for cause, start in _REFUSALS.items() if re.match(start, reason)), otherwise)


def _group(cause: str, reasons: dict[int, str], table: "pd.DataFrame") -> dict[str, Any]:
    examples = [
        {"row": row, "id": table["id"].at[row], "reason": reason[:_LONGEST_REASON]}
        for (row, reason), _ in zip(reasons.items(), range(_EXAMPLES), strict=False)
    ]
    group = {"cause": cause, "count": len(reasons), "examples": examples}
    if cause in ("memory", "too-large"):
        named = re.findall(r"(\d[\d,]*\.\d) GB", " ".join(set(reasons.values())))
        most = max((float(size.replace(",", "")) for size in named), default=0)
        # What ran out gives only the limit that it passed. What was refused gives its need.
        group["gigabytes"] = math.ceil(2 * most if cause == "memory" else most + 0.1) or None
    return group


def mend(group: dict[str, Any], folder: str, running: bool) -> Mend:
    """`folder` is quoted for a shell, and so is all that the commands take from the user's input."""
    title, advice, steps = _MENDS.get(group["cause"], (f"failed ({group['cause']})", "", [_RETRY]))
    if not any(step.startswith("resume") for step in steps):
        steps = steps if running else [*steps, _RESUME]
    elif running:
        steps = ["stop {dir} --now", *steps]
    example = group["examples"][0]
    typable = example["id"].isprintable() and not example["id"].startswith("-")
    values = {
        "dir": folder,
        "cause": group["cause"],
        "id": shlex.quote(example["id"]) if typable else f"--row {example['row']}",
        "memory": group.get("gigabytes") or "N",
    }
    return Mend(f"{group['count']:,} {title}", advice, [f"ccladder {step.format(**values)}" for step in steps])
