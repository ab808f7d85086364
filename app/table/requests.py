"""The bodies of the page's requests."""

from datetime import date
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

MAX_SERIES_GAMES = 15

Text = Annotated[str, Field(max_length=200)]
#: Seconds before each move of a bot, so that people can follow it.
Pause = Annotated[float, Field(ge=0, le=3)]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Seat(Body):
    name: Text
    bot: bool = False


class NewPractice(Body):
    kind: Literal["tripeaks"]
    player: Text
    #: A past Daily Challenge, in place of a fresh deal.
    day: date | None = None


class NewDaily(Body):
    kind: Literal["daily"]
    player: Text


class NewSeries(Body):
    kind: Literal["tower-poker"]
    #: The host, or a bot in the host's place.
    player: Seat
    opponent: Text
    mode: Text = "classic"
    clock: Text | None = None
    games: Annotated[int, Field(ge=1, le=MAX_SERIES_GAMES)] = 1
    pause: Pause = 0


NewTable = Annotated[NewPractice | NewDaily | NewSeries, Field(discriminator="kind")]


class WatchBot(Body):
    bot: Text
    pause: Pause = 0


class Command(Body):
    name: Text
    argument: Text = ""


class Question(Body):
    basic: bool = False


class Guest(Body):
    link: Text
    name: Text
