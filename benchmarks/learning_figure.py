"""Draw docs/learning-curves.png from the results of `learning.py --only curves`."""

import pandas as pd
from learning_pools import RESULTS, ROOT
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter

_COLOURS = {"default": "#0072b2", "random": "#777777", "paper": "#d55e00"}


def main() -> None:
    runs = pd.read_csv(RESULTS / "learning-curves.csv")
    runs[["pool", "strategy", "budget"]] = runs.case.str.split(", ", expand=True)
    figure = Figure(figsize=(11, 3.6), layout="constrained")
    pools = runs.groupby("pool", sort=False)
    for axes, (pool, table) in zip(figure.subplots(1, len(pools)), pools, strict=True):
        for strategy, colour in _COLOURS.items():
            errors = table[table.strategy == strategy].groupby("labels").error.agg(["min", "median", "max"])
            axes.fill_between(errors.index, errors["min"], errors["max"], color=colour, alpha=0.15, linewidth=0)
            axes.plot(errors["median"], "o-", color=colour, label=strategy, markersize=4)
        axes.set(xscale="log", yscale="log", xlabel="Reference calculations")
        axes.set_title(pool, fontsize=10)
        axes.set_xticks(errors.index, errors.index.astype(str))
        ticks = [tick for tick in (0.5, 1, 2, 5, 10, 20) if table.error.min() < tick < table.error.max()]
        axes.set_yticks(ticks, map(str, ticks))
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_minor_formatter(NullFormatter())
        axes.grid(alpha=0.3)
    figure.axes[0].set_ylabel("The pool's MAE, kcal/mol")
    figure.axes[0].legend(frameon=False)
    figure.savefig(ROOT / "docs" / "learning-curves.png", dpi=110)


if __name__ == "__main__":
    main()
