"""What callers of the Python API hand over."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ccladder.chem.readers.inputs import Source
    from ccladder.chem.roster import Roster
    from ccladder.orchestrator.settings.spec import Resources

#: Called with a campaign's status now and then.
Progress = Callable[[dict[str, Any]], None]
#: Called with how many are done, and of how many.
Counter = Callable[[int, int], None]


def given(options: dict[str, Any]) -> dict[str, Any]:
    """An option that is None has not been given."""
    return {key: value for key, value in options.items() if value is not None}


def read_input(source: "Source", options: dict[str, Any]) -> "tuple[Roster, Resources]":
    """`options` say how to read the candidates, and where to run."""
    from ccladder.chem.readers.inputs import read_candidates
    from ccladder.orchestrator.execution.parallel import Parallel
    from ccladder.orchestrator.settings.options import validated
    from ccladder.orchestrator.settings.reading import split_reading
    from ccladder.orchestrator.settings.spec import Resources

    reading, options = split_reading(given(options))
    resources = validated(Resources, options)
    return read_candidates(source, **reading, spread=Parallel.of(resources).processes), resources
