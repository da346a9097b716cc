"""A fit's summary in words, the same in the terminal and in the report."""

from typing import Any

from ccladder.orchestrator.wording import number


def comparisons(summary: dict[str, Any]) -> dict[str, float]:
    """The held-out RMSE of each thing that the model should beat."""
    shuffled = {"shuffled values": summary["shuffled"]["rmse"]} if summary["shuffled"] else {}
    return {"the mean": summary["baseline_rmse"]} | summary["baselines"] | shuffled


def protocol(found: dict[str, Any]) -> str:
    names = {"r2": "R²", "q2": "Q²", "rmse": "RMSE"}
    figures = ", ".join(f"{name} {number(found[key])}" for key, name in names.items() if key in found)
    return f"{found['name']} reports {figures} for {found['model']}. That is optimistic: {found['why']}."


def _leaned_on(summary: dict[str, Any]) -> str:
    """The columns that matter most, each molecule with its leading descriptors."""
    found, said = summary["explanation"], []
    columns, parts = ([each["name"] for each in found[k] if each["importance"] > 0] for k in ("columns", "descriptors"))
    for name in columns[:4]:
        own = [part.removeprefix(f"{name}: ") for part in parts if part.startswith(f"{name}: ")][:3]
        said.append(f"{name}: {', '.join(own)}" if own and summary["inputs"][name] != "category" else name)
    return "; ".join(said)


def in_terminal(summary: dict[str, Any]) -> str:
    shuffled, random = summary["shuffled"], summary["random_splits"]
    scores = f"RMSE {number(summary['rmse'])}, mean error {number(summary['mae'])}, R² {summary['r2']:.2f}"
    fields = {
        "Data": f"{summary['rows']:,} values of {summary['value']} in {summary['groups']:,} groups",
        "Model": summary["model"],
        "Held out": f"{scores}; 90% intervals covered {summary['coverage']:.0%}",
        "Compare with": ", ".join(f"{name} {number(error)}" for name, error in comparisons(summary).items()),
        "Shuffles": shuffled and f"{shuffled['as_good']} of {shuffled['count']} did as well",
        "Random splits": random
        and f"RMSE {number(random['rmse'])}. Optimistic: it holds only for new conditions with known catalysts",
        "Protocol": summary["protocol"] and protocol(summary["protocol"]),
        "Leans on": _leaned_on(summary) if summary["skill"] else "",
        "Report": summary["report"],
    }
    lines = (f"  {name:<15}{text}" for name, text in fields.items() if text)
    return "\n".join([summary["verdict"], *lines, *summary["notes"]])
