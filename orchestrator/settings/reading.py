"""The options that say how to read an input."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

from ccladder.orchestrator.settings.options import validated
from ccladder.orchestrator.settings.spec import Location


class Reading(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    structures: Location | None = None
    charge: Annotated[int, Field(ge=-99, le=99)] | None = None
    multiplicity: Annotated[int, Field(ge=1, le=99)] | None = None
    id_column: str | None = None
    smiles_column: str | None = None
    strip_salts: bool = False


def split_reading(options: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The options that say how to read the input, and the rest."""
    reading = validated(Reading, {key: options[key] for key in Reading.model_fields if key in options})
    return reading.model_dump(), {key: value for key, value in options.items() if key not in Reading.model_fields}
