"""`peaktower play`: serve the browser table."""

import ipaddress
import socket
import threading
import webbrowser
from typing import Annotated

import typer

from peaktower.app.commands.shared.console import errors, results
from peaktower.arena.database import Database

BUILT_IN_BOTS = ("random", "greedy", "heuristic", "search", "ppo", "value", "best")


def play(
    bot: Annotated[
        list[str] | None, typer.Option(help="Offer this bot too: a name, a run folder or module:factory. Repeatable.")
    ] = None,
    built_in: Annotated[bool, typer.Option(help="Offer the built-in bots.")] = True,
    adviser: Annotated[str, typer.Option(help="The bot behind hints and reviews.")] = "best",
    host: Annotated[str, typer.Option(help="The address to listen on; 0.0.0.0 opens it to others.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8052,
    allow_host: Annotated[list[str] | None, typer.Option(help="Answer to this host name too. Repeatable.")] = None,
    browser: Annotated[bool, typer.Option(help="Open the page in your browser.")] = True,
) -> None:
    """Play both games in the browser, against the bots and with hints."""
    import uvicorn

    from peaktower.app.table.house import House
    from peaktower.app.table.server import create_app

    # Bound first, so that a port in use is reported before the wait for the bots.
    with socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET) as listener:
        with errors.status("Getting the bots ready. The first start compiles them, and takes longer."):
            house = House(Database(), [*(BUILT_IN_BOTS if built_in else ()), *(bot or ())], adviser)
            house.warm_up()
        address, port = listener.getsockname()[:2]
        name = "localhost" if ipaddress.ip_address(address).is_unspecified else f"[{host}]" if ":" in host else host
        results.print(f"The table is at http://{name}:{port}/ (Ctrl-C closes it)", soft_wrap=True)
        if browser:
            # A browser in the terminal would not return until it is closed.
            threading.Thread(target=webbrowser.open, args=[f"http://{name}:{port}/"], daemon=True).start()
        app = create_app(house, [host, *(allow_host or ())])
        uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])
