"""Running work elsewhere: calculations through Parsl, and wide tables through Dask."""
