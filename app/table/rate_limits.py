"""How often a visitor may do what could harm others."""

import math
import time
from typing import NamedTuple

from fastapi import HTTPException, status
from limits import parse_many
from limits.storage import MemoryStorage
from limits.strategies import MovingWindowRateLimiter


class Limit(NamedTuple):
    #: What there has been too much of.
    what: str
    rates: str


GUESSES_AT_ACCOUNT_FROM_ADDRESS = Limit("wrong passwords for this account", "5/minute; 20/hour")
GUESSES_AT_ACCOUNT = Limit("sign-ins to this account", "100/hour")
GUESSES_FROM_ADDRESS = Limit("sign-ins from your address", "100/10 minutes")
ACCOUNTS = Limit("new accounts from your address", "30/hour")
GUESTS = Limit("new visitors from your address", "600/hour")
MESSAGES = Limit("messages", "5/5 seconds; 300/hour")
REPORTS = Limit("reports", "30/hour")
CHALLENGES = Limit("challenges", "20/minute")
NAMES = Limit("changes of name", "20/hour")
TABLES = Limit("new games", "120/minute")


class RateLimits:
    def __init__(self) -> None:
        self._limiter = MovingWindowRateLimiter(MemoryStorage())

    def count(self, limit: Limit, *who: object) -> None:
        """Count one act, or refuse it and say how long to wait."""
        keys, rates = (limit.what, *map(str, who)), parse_many(limit.rates)
        for rate in rates:
            if not self._limiter.test(rate, *keys):
                seconds = max(math.ceil(self._limiter.get_window_stats(rate, *keys).reset_time - time.time()), 1)
                wait = f"{seconds} s" if seconds < 120 else f"{math.ceil(seconds / 60)} minutes"
                detail = f"too many {limit.what}; try again in {wait}"
                raise HTTPException(status.HTTP_429_TOO_MANY_REQUESTS, detail, {"Retry-After": str(seconds)})
        for rate in rates:
            self._limiter.hit(rate, *keys)

    def forgive(self, limit: Limit, *who: object) -> None:
        for rate in parse_many(limit.rates):
            self._limiter.clear(rate, limit.what, *map(str, who))
