"""The stored model: one safetensors file with JSON metadata and a checksum."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from tectum.errors import TectumError
from tectum.files.output import atomic_file, refuse_overwrite

FORMAT_VERSION = 2
_KEY = "tectum"
# The name of the class that means "nothing here".
BACKGROUND = "background"
# The parameter that a video model has if its network sees whole frames.
WHOLE_FRAMES = "whole_frames"


@dataclass(frozen=True)
class ModelFile:
    """What a model of either engine stores. `parameters` is anything that JSON can hold."""

    engine: str
    classes: tuple[str, ...]
    parameters: Mapping[str, Any]
    tensors: Mapping[str, np.ndarray]

    @property
    def is_net(self) -> bool:
        """Whether it is a network alone, from `net import`. Those run on the video engine."""
        return "interface" in self.parameters and WHOLE_FRAMES not in self.parameters

    @property
    def kind(self) -> str:
        """The command that takes it."""
        return "net" if self.is_net else "events" if self.engine == "scene" else self.engine

    def save(self, path: str | Path) -> None:
        tensors = {name: np.asarray(array, order="C") for name, array in self.tensors.items()}
        header = {
            "format_version": FORMAT_VERSION,
            "engine": self.engine,
            "classes": list(self.classes),
            "parameters": json.loads(json.dumps(self.parameters)),
        }
        header["checksum"] = _checksum(header, tensors)
        content = safetensors.numpy.save(tensors, {_KEY: json.dumps(header, sort_keys=True)})
        with atomic_file(path) as temporary:
            temporary.write_bytes(content)

    @classmethod
    def of(cls, model: str | Path | ModelFile, kind: str | None = None) -> ModelFile:
        """`model` itself, or the one that is stored there. It must be of `kind`, if given."""
        file = model if isinstance(model, ModelFile) else ModelFile.load(model)
        if kind not in (None, file.kind):
            raise TectumError(f"{model} is a model for {file.kind}. Use `tectum {file.kind} ...`.")
        return file

    @classmethod
    def load(cls, path: str | Path) -> ModelFile:
        """Read a model, and refuse it if it is damaged or too new."""
        if not Path(path).is_file():
            raise TectumError(f"{path}: no such model file. `train` or `import` makes one.")
        try:
            with safetensors.safe_open(path, framework="numpy") as file:
                header = json.loads(file.metadata()[_KEY])
                if header["format_version"] > FORMAT_VERSION:
                    raise TectumError(
                        f"{path} has format version {header['format_version']}, and this Tectum "
                        f"reads up to {FORMAT_VERSION}. Upgrade Tectum."
                    )
                tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
            stored = header.pop("checksum")
        except (safetensors.SafetensorError, KeyError, TypeError, ValueError) as error:
            raise TectumError(
                f"{path} is not a Tectum model, or is damaged ({error}). Copy or train it again."
            ) from error
        if stored != _checksum(header, tensors):
            raise TectumError(f"{path} is damaged: its checksum differs. Copy or train it again.")
        return cls(header["engine"], tuple(header["classes"]), header["parameters"], tensors)


def check_model_output(output: str | Path, *inputs: str | Path | None) -> None:
    """Refuse a model's place if it is taken by one of the `inputs`, or by a file in such a folder.

    An earlier model may be replaced, even in a folder of data and even if it is damaged.
    """
    if Path(output).is_file():
        with Path(output).open("rb") as file:
            is_model = f'"__metadata__":{{"{_KEY}"'.encode() in file.read(64)
        refuse_overwrite(
            output, *(each for each in inputs if each and not (is_model and Path(each).is_dir()))
        )


def with_tuples(stored: Any) -> Any:
    """Stored parameters with tuples again, where JSON has made lists of them."""
    if isinstance(stored, Mapping):
        return {name: with_tuples(value) for name, value in stored.items()}
    return tuple(map(with_tuples, stored)) if isinstance(stored, list) else stored


def _checksum(header: Mapping[str, Any], tensors: Mapping[str, np.ndarray]) -> str:
    digest = hashlib.sha256(json.dumps(header, sort_keys=True).encode())
    for name, array in sorted(tensors.items()):
        digest.update(json.dumps([name, array.dtype.str, array.shape]).encode())
        digest.update(array.tobytes())
    return digest.hexdigest()
