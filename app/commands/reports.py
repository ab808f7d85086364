"""`peaktower reports`: the chat messages that people at the table have reported."""

from dataclasses import asdict
from datetime import UTC, datetime

from rich.table import Column, Table

from peaktower.app.commands.shared.console import JsonOption, print_json, printable, results


def reports(as_json: JsonOption = False) -> None:
    """List the reported chat messages of all rooms, newest first. Who reported them stays private."""
    from peaktower.app.people.chat import all_reports
    from peaktower.arena.database import Database

    with Database().transaction(write=False) as sql:
        found = all_reports(sql)
    if as_json:
        print_json([asdict(report) for report in found])
        return
    table = Table("sent (UTC)", "room", "sender", "reports", Column("message", overflow="fold"), box=None)
    for report in found:
        sent = f"{datetime.fromtimestamp(report.at, UTC):%Y-%m-%d %H:%M}"
        sender = f"{report.name} (#{report.sender}{', host' if report.by_host else ''})"
        table.add_row(sent, report.room[:6], sender, str(report.count), printable(report.text))
    results.print(table if found else "No message has been reported.")
