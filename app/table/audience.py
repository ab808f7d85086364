"""Who may watch a table."""

import secrets
from dataclasses import dataclass, field

from peaktower.app.scenes import Json
from peaktower.arena.players import shown_name

MAX_SPECTATORS = 20


def new_token() -> str:
    return secrets.token_urlsafe(18)


@dataclass(frozen=True)
class Spectator:
    name: str
    #: What the host knows the spectator by. It opens nothing.
    id: str = field(default_factory=new_token)


class Audience:
    """A private link, and the spectators who came by it, each with a token of their own."""

    def __init__(self) -> None:
        self.link: str | None = None
        self.spectators: dict[str, Spectator] = {}

    def rotate(self) -> None:
        """Make a new link. Whoever came by the old one is shut out."""
        self.link, self.spectators = new_token(), {}

    def close(self) -> None:
        self.link, self.spectators = None, {}

    def admit(self, name: str) -> str:
        if len(self.spectators) >= MAX_SPECTATORS:
            raise ValueError(f"this table already has {MAX_SPECTATORS} spectators")
        token = new_token()
        self.spectators[token] = Spectator(shown_name(name))
        return token

    def remove(self, spectator_id: str) -> None:
        """The others stay. The link changes, or the one removed could come straight back."""
        staying = {token: spectator for token, spectator in self.spectators.items() if spectator.id != spectator_id}
        if len(staying) == len(self.spectators):
            raise ValueError("no such spectator is watching")
        self.link, self.spectators = new_token(), staying

    def json(self) -> Json:
        return {"link": self.link, "spectators": [vars(spectator) for spectator in self.spectators.values()]}
