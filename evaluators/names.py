"""The one way to look up a name that a user typed."""

from collections.abc import Collection


def known_name(name: object, known: Collection[str], what: str) -> str:
    """Return the name, or raise a `ValueError` that lists the known ones."""
    if not isinstance(name, str) or name not in known:
        raise ValueError(f"unknown {what} {name!r}; the known ones are {', '.join(known)}")
    return name
