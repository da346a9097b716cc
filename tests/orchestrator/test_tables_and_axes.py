"""The arithmetic behind the pages."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ccladder.orchestrator.folder import Folder
from ccladder.orchestrator.pages.charts import Axis
from ccladder.orchestrator.watching.listing import PAGE, Listing, Query


@pytest.fixture(scope="module")
def wide(tmp_path_factory):
    rng, folder = np.random.default_rng(0), Folder(tmp_path_factory.mktemp("wide"))
    value = np.where(rng.random(900) < 0.2, np.nan, rng.integers(0, 50, 900))
    rows = pd.DataFrame({name: rng.choice(["", "Éa", "éb", "C(", "c"], 900) for name in ("id", "smiles", "note")})
    rows = rows.assign(smiles=rows["smiles"].str.replace("É", "O").str.replace("é", "o"), value=value, lower=0.0)
    rows = rows.assign(upper=-value, source=rng.choice(["computed", "predicted"], 900))
    rows.to_parquet(folder.results)
    return Listing(folder), rows.assign(width=-value)


@given(
    st.builds(
        Query,
        st.sampled_from(["", " É", "c(", "a", "."]),
        st.sampled_from(["", "computed"]),
        st.sampled_from(["", "id", "note", "value", "width"]),
        st.booleans(),
        st.integers(0, 37),
    )
)
def test_a_page_of_the_table_is_what_pandas_gives(wide, query):
    listing, rows = wide
    texts = (rows["id"] + "\n" + rows["smiles"] + "\n" + rows["note"]).str.lower()
    rows = rows[texts.str.contains(query.q.strip().lower(), regex=False) & rows["source"].str.contains(query.source)]
    rows = rows.sort_values(query.sort, ascending=not query.descending, kind="stable") if query.sort else rows
    found, count = listing.page(query)
    assert ([row["row"] for row in found], count) == (list(rows.index[query.page * PAGE :][:PAGE]), len(rows))


@given(st.lists(st.floats(-1e9, 1e9).map(lambda value: round(value, 7)), min_size=1, max_size=4), st.booleans())
def test_an_axis_holds_its_values_and_its_ticks_say_where_they_are(values, log):
    values = [abs(value) + 1e-4 for value in values] if log else values
    axis = Axis(values, 0, 500, log)
    assert ((axis(values) >= 0) & (axis(values) <= 500)).all()
    assert 2 <= len(axis.ticks()) <= 10
    for at, label in axis.ticks():
        assert axis(float(label.replace(",", "").replace("−", "-"))) == pytest.approx(at, abs=0.11)
