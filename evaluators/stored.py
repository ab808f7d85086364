"""JSON files that carry the version of their format."""

import json
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ValidationError

from peaktower.evaluators.files import write_whole


class Stored(BaseModel):
    """When a subclass's format changes, it raises the default and overrides `migrated`."""

    format: int = 1

    @classmethod
    def migrated(cls, fields: dict[str, Any], path: Path) -> dict[str, Any]:
        """The fields of an older file at this path, in today's form."""
        return fields

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            fields = json.loads(path.read_bytes())
            version, known = Stored.model_validate(fields).format, cls.model_fields["format"].default
            if version > known:
                raise ValueError(f"it has format {version}, and this Peaktower reads up to {known}; upgrade it")
            return cls.model_validate(cls.migrated(fields, path) | {"format": known} if version < known else fields)
        except (ValueError, RecursionError) as error:
            raise ValueError(f"cannot read {path}: {explain(error)}") from None

    def write(self, path: Path) -> None:
        write_whole(path, f"{self.model_dump_json(indent=2)}\n")


def explain(error: Exception) -> str:
    """An error in one line, pydantic's too."""
    if not isinstance(error, ValidationError):
        return str(error)
    problems = (".".join(map(str, problem["loc"])) + f": {problem['msg']}" for problem in error.errors())
    return "; ".join(problem.replace("Value error, ", "").removeprefix(": ") for problem in problems)
