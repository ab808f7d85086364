"""`peaktower play`: serve the browser table."""

import ipaddress
import ssl
import sys
import threading
import webbrowser
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from peaktower.app.commands.shared.console import errors, results

if TYPE_CHECKING:
    from peaktower.arena.database import Database

# Each open page takes a socket or two, and many systems start a program with room for only 256 or 1,024.
_OPEN_FILES = 10_000


def play(
    bot: Annotated[
        list[str] | None, typer.Option(help="Offer this bot too: a name, a run folder or module:factory. Repeatable.")
    ] = None,
    built_in: Annotated[bool, typer.Option(help="Offer the built-in bots.")] = True,
    adviser: Annotated[
        str, typer.Option(help="The bot behind hints and reviews, in the games that it plays.")
    ] = "best",
    host: Annotated[
        str, typer.Option(help="The address to listen on; 0.0.0.0 opens it to others, and :: over IPv6 too.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8052,
    allow_host: Annotated[
        list[str] | None, typer.Option(help="Answer to this host name too, on any port. Repeatable.")
    ] = None,
    certificate: Annotated[Path | None, typer.Option(help="Serve HTTPS with this certificate chain (PEM).")] = None,
    key: Annotated[
        Path | None, typer.Option(help="The certificate's private key, if it is in a file of its own.")
    ] = None,
    proxy: Annotated[
        list[str] | None,
        typer.Option(help="The address of a proxy that serves HTTPS in front of the table. Repeatable."),
    ] = None,
    browser: Annotated[bool, typer.Option(help="Open the page in your browser.")] = True,
) -> None:
    """Play both games in the browser, against people or bots and with hints."""
    from peaktower.app.table.bots.roster import BUILT_IN_BOTS, Roster
    from peaktower.app.table.guard import host_name
    from peaktower.app.table.server import create_app, create_server, listen
    from peaktower.app.table.services import Services
    from peaktower.arena.database import Database

    tls, proxies = _tls_files(certificate, key), [_proxy_address(address) for address in proxy or ()]
    host, names = host.strip("[]") or "0.0.0.0", [host_name(name) for name in allow_host or ()]
    allow_many_sockets()
    with ExitStack() as stack:
        listener = stack.enter_context(listen(host, port))
        database = Database()
        _claim(database, stack)
        offered = [*(BUILT_IN_BOTS if built_in else ()), *(bot or ())]
        roster = stack.enter_context(closing(Roster(offered, adviser, database.folder / "transcripts")))
        app = create_app(Services(database, roster), [host, *names])
        address, port = listener.getsockname()[:2]
        local = "localhost" if ipaddress.ip_address(address).is_unspecified else host
        # A certificate is good only under its own name.
        name = names[0] if tls and names else local
        url = f"{'https' if tls else 'http'}://{f'[{name}]' if ':' in name else name}:{port}/"
        results.print(f"The table is at {url} (Ctrl-C closes it)", soft_wrap=True)
        if not (tls or proxies or ipaddress.ip_address(address).is_loopback):
            errors.print(
                "Visitors from other machines can play as guests only: accounts need --certificate or --proxy."
            )
        if browser:
            # A browser in the terminal would not return until it is closed.
            threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
        create_server(app, proxies, **tls).run([listener])


def allow_many_sockets() -> None:
    if sys.platform != "win32":  # which has no such limit
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = _OPEN_FILES if hard == resource.RLIM_INFINITY else min(_OPEN_FILES, hard)
        if 0 <= soft < wanted:
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


def _claim(database: "Database", stack: ExitStack) -> None:
    """Two servers would each run the clocks of the same tables."""
    from filelock import FileLock, Timeout

    try:
        stack.enter_context(FileLock(database.folder / "table.lock").acquire(blocking=False))
    except Timeout:
        raise OSError(
            f"another `peaktower play` is serving {database.path}; stop it, or set PEAKTOWER_DATA to another folder"
        ) from None


def _tls_files(certificate: Path | None, key: Path | None) -> dict[str, Path | None]:
    """uvicorn's options. The files are tried here, since it would report a bad one with a traceback."""
    from peaktower.evaluators.checks import user_path

    if certificate is None:
        if key:
            raise ValueError("--key goes with --certificate")
        return {}
    certificate, key = user_path(certificate), key and user_path(key)
    try:
        ssl.create_default_context(ssl.Purpose.CLIENT_AUTH).load_cert_chain(certificate, key, password="")
    except OSError as error:
        raise ValueError(
            f"cannot use the certificate {certificate} with the key in {key or 'the same file'}; "
            f"both must be PEM, and the key must have no passphrase ({error})"
        ) from None
    return {"ssl_certfile": certificate, "ssl_keyfile": key}


def _proxy_address(text: str) -> str:
    try:
        return str(ipaddress.ip_address(text))
    except ValueError:
        raise ValueError(f"--proxy takes the IP address from which the proxy connects, not {text!r}") from None
