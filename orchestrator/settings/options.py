"""The values of options, as users type them."""

import re
import tomllib
from collections.abc import Callable
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any, TypeVar

from pydantic import AfterValidator, BaseModel, ValidationError

from ccladder.chem.errors import InputError
from ccladder.chem.readers.entries import read_text
from ccladder.chem.units import NUMBER, energy
from ccladder.models.records import Hits

Settings = TypeVar("Settings", bound=BaseModel)

_SECONDS = {
    "s": 1,
    "sec": 1,
    "second": 1,
    "m": 60,
    "min": 60,
    "minute": 60,
    "h": 3600,
    "hour": 3600,
    "d": 86400,
    "day": 86400,
}
_POSITIVE = r"(\d{1,12}(?:\.\d*)?|\.\d+)"


@dataclass(frozen=True)
class Budget:
    references: int | None = None
    core_seconds: float | None = None


def checked(parse: Callable[[str], Any]) -> AfterValidator:
    """A validator that keeps the user's words, once they are known to make sense."""
    return AfterValidator(lambda text: (parse(text), text)[1])


def duration(text: str) -> float:
    """'90min' or '4 h', in seconds."""
    match = re.fullmatch(rf"\s*{_POSITIVE}\s*([a-z]+?)s?\s*", text.lower())
    if not match or match[2] not in _SECONDS or not float(match[1]):
        raise InputError(f"{text!r} is not a time such as '90min' or '4h'")
    return float(match[1]) * _SECONDS[match[2]]


def parse_budget(text: str | None) -> Budget:
    if text is None or text.strip().lower() == "none":
        return Budget()
    if re.fullmatch(r"\s*[0-9]{1,12}\s*", text):
        return Budget(references=int(text))
    if match := re.fullmatch(rf"\s*{_POSITIVE}\s*(?:core|cpu)[- ]?([a-z]+)\s*", text.lower()):
        return Budget(core_seconds=duration(match[1] + match[2]))
    raise InputError(f"{text!r} is neither a number of candidates nor a cost such as '20core-h'")


def parse_memory(text: str) -> int:
    match = re.fullmatch(rf"\s*{_POSITIVE}\s*([mgt])i?b?\s*", text.lower())
    if not match or float(match[1]) < 1e-3:
        raise InputError(f"{text!r} is not an amount of memory such as '8GB'")
    return int(float(match[1]) * 1024 ** ("mgt".index(match[2]) + 2))


def parse_accuracy(text: str | None) -> float | None:
    if text is None or text.strip().lower() == "none":
        return None
    if (value := energy(text)) <= 0:
        raise InputError(f"{text!r} is not above zero")
    return value


def parse_find(text: str | None) -> Hits | None:
    words = " ".join((text or "none").split())
    if words.lower() == "none":
        return None
    if match := re.fullmatch(r"(?i)(lowest|highest) ?([1-9]\d*)", words):
        return Hits(count=int(match[2]), highest=match[1].lower() == "highest")
    if match := re.fullmatch(r"(?i)(?:(below|under|<=?)|above|over|>=?) ?(.+)", words):
        return Hits(high=energy(match[2])) if match[1] else Hits(low=energy(match[2]))
    if match := re.fullmatch(rf"(?i)between ({NUMBER})(.*?) and ({NUMBER})(.*)", words):
        low, high = sorted([energy(match[1] + (match[2] or match[4])), energy(match[3] + match[4])])
        if low < high:
            return Hits(low, high)
    raise InputError(f"{text!r} is not like 'below 8 eV', 'between -5 and 5 kcal/mol' or 'lowest 50'")


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return {key.replace("-", "_"): value for key, value in tomllib.loads(read_text(path)).items()}
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}") from None


def validated(model: type[Settings], values: dict[str, Any], where: str = "") -> Settings:
    """Name every key that is wrong."""
    try:
        return model.model_validate(values)
    except ValidationError as error:
        problems = []
        for found in error.errors():
            key, message = ".".join(map(str, found["loc"])), found["msg"].removeprefix("Value error, ")
            if found["type"] == "extra_forbidden":
                near = get_close_matches(key.rpartition(".")[2], [*model.model_fields], 1)
                message = "there is no such setting" + "".join(f"; did you mean {name}?" for name in near)
            problems.append(f"{key}: {message}" if key else message)
        raise InputError(where + "; ".join(problems)) from None
