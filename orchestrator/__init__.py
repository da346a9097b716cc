"""The command line, the Python API and the controller."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ccladder.orchestrator.campaign import Campaign

__all__ = ["Campaign"]


def __getattr__(name: str) -> Any:
    """Import on first use, so that `ccladder status` does not wait for pandas."""
    if name != "Campaign":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from ccladder.orchestrator.campaign import Campaign

    return Campaign
