"""Journals that earlier releases stored, in today's form. No other code knows how they differed."""

import json
import sqlite3

from peaktower.agents.networks.migration import FIRST_RULES, FIRST_VERSIONS
from peaktower.envs.games import game_spec


def upgrade(sql: sqlite3.Connection, version: int) -> None:
    """Within the caller's transaction."""
    if version < 2:
        sql.execute("ALTER TABLE blocks ADD COLUMN checksum INTEGER")
        sql.execute("UPDATE blocks SET details = substr(details, 1, length(details) - 1) || ', {}]'")
        sql.execute("UPDATE blocks SET checksum = checksum_of(number, CAST(outcomes AS BLOB), CAST(details AS BLOB))")
    for column in ("moves INTEGER", "more TEXT", "histories BLOB"):
        sql.execute(f"ALTER TABLE blocks ADD COLUMN {column}")
    [text] = sql.execute("SELECT CAST(max(plan) AS TEXT) FROM run").fetchone()
    plan = json.loads(text or "")
    plan = game_spec(plan["game"]).settings() | {"rules": FIRST_RULES[plan["game"]], "adjust": False} | plan
    is_first = plan.pop("version of the learned bots", 1) == 1
    plan["versions"] = FIRST_VERSIONS if is_first else {name: f"{name}-v2" for name in FIRST_VERSIONS}
    # Bots were digested in another way. Users' bots could have the same luck in every block, or one id for both
    # seatings of a deal. So their blocks count only if those that are played again come out the same.
    plan = {name: value for name, value in plan.items() if not name.startswith("digests")} | {"provisional": True}
    sql.execute("UPDATE run SET plan = ?", [json.dumps(plan)])
