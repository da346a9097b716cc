"""A calculation's room outside memory: a shelf for large arrays, and a checkpoint."""

import os
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import load_file, save_file

from ccladder.chem.files import replacing

Array = NDArray[Any]
CHECKPOINT = "checkpoint.safetensors"


class Shelf:
    """Holds arrays in memory while there are `spare` bytes for them, and in scratch files after that."""

    def __init__(self, spare: float = np.inf, folder: Path | None = None) -> None:
        self.spare, self._folder = spare, folder

    def put(self, array: Array) -> "Shelved":
        return Shelved(self, array)


class Shelved:
    def __init__(self, shelf: Shelf, array: Array) -> None:
        self._shelf, self._shape, self._dtype = shelf, array.shape, array.dtype
        self._array = array if array.nbytes <= shelf.spare else None
        if self._array is None:
            self._file = TemporaryFile(dir=shelf._folder)  # noqa: SIM115
            self._file.write(np.ascontiguousarray(array).data)
        else:
            shelf.spare -= array.nbytes

    def get(self) -> Array:
        if self._array is not None:
            return self._array
        self._file.seek(0)
        return np.fromfile(self._file, self._dtype).reshape(self._shape)

    def __del__(self) -> None:
        if self._array is None:
            self._file.close()
        else:
            self._shelf.spare += self._array.nbytes


class _Saved:
    def __init__(self, path: Path | None, earlier: Iterable[Path], interval: float) -> None:
        self.path, self.interval, self.due = path, interval, time.monotonic() + interval
        self.arrays: dict[str, Array] = {}
        for other in sorted(earlier, key=os.path.getmtime, reverse=True):
            try:
                self.arrays = load_file(other)
                break
            except SafetensorError:  # cut short; a checkpoint only saves time
                continue


@dataclass(frozen=True)
class Checkpoint:
    """Named groups of arrays, all written to one file from time to time, so that they always agree."""

    _saved: _Saved = field(default_factory=lambda: _Saved(None, (), np.inf))
    _prefix: str = ""

    @classmethod
    def open(cls, path: Path, earlier: Iterable[Path] = (), interval: float = 20) -> "Checkpoint":
        """Go on from the newest of the `earlier` files that can be read, and write every `interval` seconds."""
        return cls(_Saved(path, earlier, interval))

    def __truediv__(self, name: object) -> "Checkpoint":
        return replace(self, _prefix=f"{self._prefix}{name}/")

    def load(self) -> dict[str, Array]:
        items = (name.rpartition("/") + (array,) for name, array in self._saved.arrays.items())  # noqa: RUF005
        return {name: array for group, slash, name, array in items if group + slash == self._prefix}

    def keep(self, **arrays: Any) -> None:
        saved = self._saved
        saved.arrays |= {self._prefix + name: np.asarray(array, order="C") for name, array in arrays.items()}
        if saved.path and (began := time.monotonic()) >= saved.due:
            with suppress(OSError, SafetensorError), replacing(saved.path) as temporary:  # it only saves time
                save_file(saved.arrays, temporary)
            # A file that takes more than a second to write is written that much less often.
            saved.due = time.monotonic() + saved.interval * max(time.monotonic() - began, 1)

    def once(self, make: Callable[[], dict[str, Any]]) -> dict[str, Array]:
        """What `make` returns, unless an earlier attempt got that far. Its own checkpoints are then dropped."""
        if not (self / "done").load():
            made = make()
            saved = self._saved
            saved.arrays = {name: array for name, array in saved.arrays.items() if not name.startswith(self._prefix)}
            (self / "done").keep(**made)
        return (self / "done").load()


@dataclass(frozen=True)
class Workspace:
    shelf: Shelf = field(default_factory=Shelf)
    checkpoint: Checkpoint = field(default_factory=Checkpoint)
    device: str = "cpu"

    def __truediv__(self, name: object) -> "Workspace":
        return replace(self, checkpoint=self.checkpoint / name)
