"""The Python API for tables of measurements."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from ccladder.orchestrator.calls import given
from ccladder.orchestrator.tabular.folder import FitFolder

if TYPE_CHECKING:
    import pandas as pd

    from ccladder.chem.readers.inputs import Source

#: Called with the name of each stage.
Stages = Callable[[str], None]


def _quiet(_: str) -> None:
    pass


class TableModel:
    """A model of measured values, kept in a folder. Options have the command line's names."""

    def __init__(self, dir: str | Path) -> None:
        self.folder = FitFolder(dir)

    @classmethod
    def fit(
        cls, table: "Source", value: str, dir: str | Path | None = None, progress: Stages | None = None, **options: Any
    ) -> Self:
        """Learn the column `value` from the others, validate the model, and save it with its report.

        The folder is named after the table and the value, unless it is given.
        """
        from threadpoolctl import threadpool_limits

        from ccladder.chem.readers.entries import plain, stem
        from ccladder.orchestrator.settings.options import validated
        from ccladder.orchestrator.tabular import fitting
        from ccladder.orchestrator.tabular.options import Fitting

        model = cls(dir or f"{stem(Path(table)) if isinstance(table, str | Path) else 'table'}-{plain(value)}-fit")
        with threadpool_limits(1):  # the matrices are small, and idle threads would spin
            fitting.fit(table, model.folder, validated(Fitting, given(options) | {"value": value}), progress or _quiet)
        return model

    def summary(self) -> dict[str, Any]:
        """What `fit --json` prints."""
        return self.folder.summary()

    def validation(self) -> "pd.DataFrame":
        """What was predicted for each row while its group was held out."""
        return self._table(self.folder.validation)

    def descriptors(self) -> "pd.DataFrame":
        """A row for each catalyst."""
        return self._table(self.folder.descriptors)

    def _table(self, path: Path) -> "pd.DataFrame":
        import pandas as pd

        self.summary()
        return pd.read_csv(path, dtype={"catalyst": str, "name": str}, keep_default_na=False, na_values="")

    def predict(self, table: "Source", progress: Stages | None = None, **options: Any) -> "pd.DataFrame":
        """A value, a 90% interval and any domain warning for each row; or with `suggest`, the rows to measure next."""
        from ccladder.orchestrator.settings.options import validated
        from ccladder.orchestrator.tabular.options import Predicting
        from ccladder.orchestrator.tabular.predicting import predict

        return predict(table, self.folder, validated(Predicting, given(options)), progress or _quiet)

    @staticmethod
    def describe(input: "Source", progress: Stages | None = None, **options: Any) -> "pd.DataFrame":
        """The descriptors of each catalyst, with no model."""
        from ccladder.orchestrator.settings.options import validated
        from ccladder.orchestrator.tabular.describing import describe
        from ccladder.orchestrator.tabular.options import Listing

        return describe(input, validated(Listing, given(options)), progress or _quiet)
