"""External levels that a site profile defines: the user's own program, run by the workers."""

import json
import re
import shlex
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from ccladder.chem.errors import InputError
from ccladder.chem.geometry import Geometry
from ccladder.chem.levels import EXTERNAL
from ccladder.chem.readers.entries import read_text
from ccladder.workers.calculations import Calculation, Limits


def _pattern(text: str) -> str:
    try:
        re.compile(text)
    except re.error as error:
        raise InputError(f"{text!r} is not a regular expression: {error}") from None
    return text


def _one_group(text: str) -> str:
    if re.compile(text).groups != 1:
        raise InputError(f"{text!r} needs one pair of brackets, around the energy in Eh")
    return text


def _template(text: str) -> str:
    """A template that leaves out the state would give every state one energy."""
    from jinja2 import TemplateError

    from ccladder.workers.external import render

    one, other = (Geometry.of(["He"], [0, 0, z]) for z in (0, 1))
    cases = {"geometry": (other, 0, 1), "charge": (one, 1, 1), "multiplicity": (one, 0, 3)}
    try:
        plain = render(text, one, 0, 1, Limits(2**30))
        unused = [name for name, case in cases.items() if render(text, *case, Limits(2**30)) == plain]
    except (TemplateError, TypeError, ArithmeticError) as error:
        raise InputError(f"it cannot be filled in: {error}") from None
    if unused:
        raise InputError(f"it lacks {{{{ {unused[0]} }}}}")
    return text


Pattern = Annotated[str, AfterValidator(_pattern)]
FileName = Annotated[str, Field(pattern=r"^(\w[\w.+-]*)?$")]


class Program(BaseModel):
    """docs/own-programs.md describes each key."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    command: Annotated[list[str], Field(min_length=1), BeforeValidator(lambda c: _words(c))]
    #: The text of the file that the profile names.
    template: Annotated[str, AfterValidator(_template)]
    energy: Annotated[Pattern, AfterValidator(_one_group)]
    input: Annotated[FileName, Field(min_length=1)] = "job.inp"
    output: FileName = ""
    finished: Pattern = ""
    unconverged: Pattern = ""

    def options(self) -> dict[str, str]:
        """All that decides a result, which the program's place on disk does not."""
        return self.model_dump(exclude={"command"}) | {"arguments": json.dumps(self.command[1:])}


def _words(command: Any) -> Any:
    return shlex.split(command) if isinstance(command, str) else command


def located(levels: Any, profile: Path) -> Any:
    """A profile's `levels` by their full names, with their templates read. Paths start from the profile's folder."""
    if not isinstance(levels, dict) or not all(isinstance(level, dict) for level in levels.values()):
        raise InputError(f"{profile}: each level must be a table, headed as in [levels.dlpno]")
    found = {}
    for name, level in levels.items():
        try:
            if isinstance(level.get("template"), str):
                level = level | {"template": read_text(profile.parent / Path(level["template"]).expanduser())}
            words = _words(level.get("command"))
        except (OSError, ValueError) as error:
            raise InputError(f"{profile}: levels.{name}: {error}") from None
        if isinstance(words, list) and words and "/" in str(words[0]):
            level = level | {"command": [str(profile.parent / Path(words[0]).expanduser()), *words[1:]]}
        found[EXTERNAL + name.lower()] = level
    return found


def with_program(task: Calculation, programs: dict[str, Program]) -> Calculation:
    """A recipe names only the level. Its definition is part of the calculation, and of its key."""
    if not task.is_external:
        return task
    if task.method not in programs:
        raise InputError(undefined(task.method, programs))
    return replace(task, options=tuple(sorted(programs[task.method].options().items())))


def undefined(level: str, programs: dict[str, Program]) -> str:
    others = f"; it has {', '.join(programs)}" if programs else ""
    return f"{level} is not defined: no site profile has a table [levels.{level.removeprefix(EXTERNAL)}]{others}"
