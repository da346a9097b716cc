"""The command line, the Python API and the controller."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ccladder.orchestrator.campaign import Campaign
    from ccladder.orchestrator.tabular.api import TableModel
    from ccladder.orchestrator.tools.building import build
    from ccladder.orchestrator.tools.diagnosis import diagnose

__all__ = ["Campaign", "TableModel", "build", "diagnose"]
_MODULES = {
    "Campaign": "campaign",
    "TableModel": "tabular.api",
    "build": "tools.building",
    "diagnose": "tools.diagnosis",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that `ccladder status` does not wait for pandas."""
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
