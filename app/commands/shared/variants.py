"""The options that choose a variant of tower poker."""

from dataclasses import dataclass, fields
from typing import Annotated, Any

import typer


def _option(help: str) -> Any:
    return typer.Option(help=help, rich_help_panel="Variants of tower poker")


@dataclass
class VariantFlags:
    variant: Annotated[str | None, _option("A preset, tiny or small, which the options below change.")] = None
    towers: Annotated[int | None, _option("1 to 5; 5 by default.")] = None
    side_size: Annotated[int | None, _option("Cards on a full side, 1 to 5; 5 by default.")] = None
    ranks: Annotated[int | None, _option("The deck has the highest 2 to 13 ranks; 13 by default.")] = None
    suits: Annotated[int | None, _option("1 to 4; 4 by default.")] = None
    hand_size: Annotated[int | None, _option("Cards in a starting hand, 1 to 7; 5 by default.")] = None
    open_hands: Annotated[str | None, _option("The seats whose hands lie face up: first, second or both.")] = None

    def given(self) -> dict[str, Any]:
        return {field.name: value for field in fields(VariantFlags) if (value := getattr(self, field.name)) is not None}
