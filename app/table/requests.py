"""The bodies of the page's requests."""

from datetime import date
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from peaktower.app.people.challenges import Terms
from peaktower.arena.database import LARGEST_INTEGER

Text = Annotated[str, Field(max_length=200)]
#: Text whose real limit is checked, and explained, where it is used.
LongText = Annotated[str, Field(max_length=4_000)]
Id = Annotated[int, Field(ge=0, le=LARGEST_INTEGER)]
#: Seconds before each move of a bot, so that people can follow it.
Pause = Annotated[float, Field(ge=0, le=3)]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Hello(Body):
    #: The name in the browser's settings, from the time when records went by name.
    former_name: Text | None = None


class Name(Body):
    name: LongText


class Password(Body):
    password: LongText


class Credentials(Name, Password):
    pass


class NewPassword(Password):
    new_password: LongText


class SeriesTerms(Body):
    mode: Text = "classic"
    clock: Text | None = None
    games: int = 1

    def terms(self, stake: int = 0) -> Terms:
        return Terms(self.mode, self.clock or None, self.games, stake)


class StakedTerms(SeriesTerms):
    stake: int = 0


class NewChallenge(StakedTerms):
    #: The rival by id or by name. With neither, the challenge gets a link.
    rival: Id | None = None
    name: Text = ""


class Confirmation(Body):
    version: Id


class NewPractice(Body):
    kind: Literal["tripeaks"]
    #: A past Daily Challenge, in place of a fresh deal.
    day: date | None = None


class NewDaily(Body):
    kind: Literal["daily"]


class NewSeries(SeriesTerms):
    kind: Literal["tower-poker"]
    #: A bot in the visitor's own place.
    player: Text | None = None
    opponent: Annotated[Text, Field(min_length=1)]
    pause: Pause = 0


NewTable = Annotated[NewPractice | NewDaily | NewSeries, Field(discriminator="kind")]


class NewDeal(Body):
    table: Id
    same_deal: bool = False


class WatchBot(Body):
    bot: Text
    pause: Pause = 0


class Pace(Body):
    pause: Pause


class Command(Body):
    table: Id
    #: How many of the table's events the page has seen. Without it, the command is not checked for being a repeat.
    seen: Id = LARGEST_INTEGER
    name: Text
    argument: Text = ""


class Question(Body):
    basic: bool = False


class Spectating(Body):
    on: bool


class Someone(Body):
    person: Id


class Mute(Someone):
    muted: bool = True


class Said(Body):
    text: LongText


class Reported(Body):
    message: Id


class Watch(Body):
    """What a page sends on its stream."""

    watch: Text | None
