"""Names, ports and addresses; HTTPS and a real nginx, with a browser; and `peaktower backup`."""

import os
import re
import shutil
import socket
import sqlite3
import subprocess
import sys
import time
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import httpx
import pytest
import trustme
from fastapi.testclient import TestClient
from playwright.sync_api import expect
from typer.testing import CliRunner

from peaktower.app.cli import build_app
from peaktower.app.table import server as web
from peaktower.arena.database import Database

ROOT = Path(__file__).parents[3]
NAME, PASSWORD = "cards.example.org", "correct horse"
needs_ipv6 = pytest.mark.skipif(not socket.has_dualstack_ipv6(), reason="this machine has no IPv6")


def run(*arguments):
    return CliRunner().invoke(build_app(), list(map(str, arguments)), catch_exceptions=False).stdout


def test_a_schemes_own_port_may_be_written_or_left_out(server):
    for host, origin, status in [
        ("cards.example:443", "https://cards.example", 200),
        ("cards.example", "https://cards.example:443", 200),
        ("cards.example:80", "http://cards.example", 200),
        ("[::1]:443", "https://[::1]", 200),
        ("cards.example:443", "http://cards.example", 403),
        ("cards.example:80", "https://cards.example", 403),
        ("cards.example:8443", "https://cards.example", 403),
        ("cards.example", "https://cards.example:8443", 403),
    ]:
        assert server.client.get("/api/series", headers={"Host": host, "Origin": origin}).status_code == status


@pytest.mark.parametrize(
    ("typed", "sent"),
    [
        ("cards.example:8443", "cards.example:8443"),
        ("https://Cards.Example:8443/", "cards.example"),
        ("k\u00f6nig.example", "xn--knig-5qa.example"),
    ],
)
def test_a_name_is_allowed_however_it_is_typed(stopped_server, typed, sent):
    stopped_server.new_app()
    client = TestClient(web.create_app(stopped_server.services, [typed]))
    assert [client.get("/", headers={"Host": host}).status_code for host in (sent, "other.example")] == [200, 403]


@pytest.mark.parametrize("typed", ["*.example", "", "a.example,b.example", "a.example/cards", "a.example:port"])
def test_what_is_no_name_is_refused_before_anything_is_served(typed):
    with pytest.raises(ValueError, match="is not a host name"):
        run("play", "--port", "0", "--no-browser", "--allow-host", typed)


@needs_ipv6
def test_the_address_for_all_takes_both_kinds_of_connection():
    with web.listen("::", 0) as listener:
        for address in "127.0.0.1", "::1":
            with socket.create_connection((address, listener.getsockname()[1]), 10), listener.accept()[0] as accepted:
                assert accepted.getpeername()[0].endswith(address)


@pytest.fixture
def play():
    """Starts `peaktower play` in place of the last one, and returns the address that it prints."""
    with ExitStack() as stack:

        def start(*options, port=0):
            stack.close()
            command = [sys.executable, "-m", "peaktower.app", "play", "--no-browser", "--no-built-in", "--port"]
            process = subprocess.Popen([*command, *map(str, (port, *options))], stdout=subprocess.PIPE, text=True)
            stack.enter_context(process)
            stack.callback(process.kill)
            return re.search(r"https?://\S+", process.stdout.readline())[0]

        yield start


@needs_ipv6
@pytest.mark.manual
def test_on_an_ipv6_socket_this_machine_and_its_proxy_are_still_known(play):
    # This is 127.0.0.1 as `--host ::` sees it, without opening the table to the network.
    port = httpx.URL(play("--host", "::ffff:127.0.0.1", "--proxy", "127.0.0.1")).port
    relayed = {"X-Forwarded-For": "192.0.2.7"}
    for headers, has_accounts in ({}, True), (relayed, False), (relayed | {"X-Forwarded-Proto": "https"}, True):
        hello = httpx.post(f"http://127.0.0.1:{port}/api/hello", json={}, headers=headers, trust_env=False, timeout=60)
        assert hello.json()["accounts"] == has_accounts


@pytest.fixture(scope="module")
def named_browser(browser):
    """A browser for which the manual's host name is 127.0.0.1. Browsers trust `localhost` as they do no other name."""
    arguments = [f"--host-resolver-rules=MAP {NAME} 127.0.0.1, MAP * ~NOTFOUND", "--no-proxy-server", "--disable-gpu"]
    with browser.browser_type.launch(executable_path=shutil.which("chromium"), args=arguments) as launched:
        yield launched


@pytest.fixture
def new_page(named_browser):
    with ExitStack() as stack:

        def open_page():
            context = stack.enter_context(named_browser.new_context(ignore_https_errors=True, reduced_motion="reduce"))
            context.set_default_timeout(60_000)
            return context.new_page()

        yield open_page


@pytest.fixture
def certificate(tmp_path):
    issued = trustme.CA().issue_cert(NAME)
    issued.cert_chain_pems[0].write_to_path(chain := tmp_path / "fullchain.pem")
    issued.private_key_pem.write_to_path(key := tmp_path / "privkey.pem")
    return chain, key


@pytest.fixture
def nginx(certificate, tmp_path):
    """Puts nginx, with the manual's own `location` block, in front of a port. Returns its HTTPS and HTTP addresses."""
    if not (program := shutil.which("nginx", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("this test needs `nginx` on PATH")
    location = re.search(r"^location / \{.*?^\}", (ROOT / "docs/serving.md").read_text(), re.DOTALL | re.MULTILINE)[0]
    with ExitStack() as stack:

        def start(upstream):
            with web.listen("127.0.0.1", 0) as first, web.listen("127.0.0.1", 0) as second:
                secure, plain = first.getsockname()[1], second.getsockname()[1]
            kinds = "client_body", "proxy", "fastcgi", "uwsgi", "scgi"
            (file := tmp_path / "nginx.conf").write_text(f"""
                daemon off; master_process off; pid nginx.pid; error_log stderr; events {{}}
                http {{
                    access_log off; {" ".join(f"{kind}_temp_path {kind};" for kind in kinds)}
                    server {{
                        listen 127.0.0.1:{secure} ssl; listen 127.0.0.1:{plain};
                        ssl_certificate {certificate[0]}; ssl_certificate_key {certificate[1]};
                        {location.replace("127.0.0.1:8052", f"127.0.0.1:{upstream}")}
                    }}
                }}""")
            process = stack.enter_context(subprocess.Popen([program, "-p", tmp_path, "-c", file]))
            stack.callback(process.kill)
            while process.poll() is None:
                with suppress(ConnectionError), socket.create_connection(("127.0.0.1", plain)):
                    return f"https://{NAME}:{secure}/", f"http://{NAME}:{plain}/"
                time.sleep(0.02)
            pytest.fail("nginx did not start")

        yield start


def offers(person, button):
    expect(person.page.get_by_role("button", name=button, exact=True)).to_be_visible()


def create_account(person):
    person.visit("profile").press("Create an account")
    person.fill_dialog("Create", Your_name="Ann", Password=PASSWORD, Once_more=PASSWORD)
    offers(person, "Sign out")


def use_an_account_in_two_browsers(arrive, address):
    """The second browser learns of each change by its stream, so that is tested too."""
    first, second = arrive(address), arrive(address)
    create_account(first)
    assert [(each["secure"], each["httpOnly"]) for each in first.page.context.cookies()] == [(True, True)] * 2
    second.visit("profile").press("Sign in")
    second.fill_dialog("Sign in", Your_name="ann", Password=PASSWORD)
    offers(second, "Sign out")
    first.press("Change password")
    first.fill_dialog("Change", Present_password=PASSWORD, New_password="battery staple", Once_more="battery staple")
    second.press("Sign in")
    second.fill_dialog("Sign in", Your_name="Ann", Password="battery staple")
    offers(second, "Sign out")
    second.press("Delete account")
    second.fill_dialog("Delete", Password="battery staple")
    offers(first, "Create an account")


def is_a_guest_without_accounts(person):
    expect(person.visit("profile").page.get_by_text("This server has no HTTPS")).to_be_visible()


@pytest.mark.manual
def test_accounts_over_https(play, certificate, arrive):
    address = play("--certificate", certificate[0], "--key", certificate[1], "--allow-host", f"{NAME}:8443")
    assert address.startswith(f"https://{NAME}:")
    use_an_account_in_two_browsers(arrive, address)


@pytest.mark.manual
def test_accounts_behind_nginx_and_none_on_its_plain_port(play, nginx, arrive):
    secure, plain = nginx(httpx.URL(play("--proxy", "127.0.0.1", "--allow-host", NAME)).port)
    use_an_account_in_two_browsers(arrive, secure)
    is_a_guest_without_accounts(arrive(plain))


@pytest.mark.manual
def test_a_browser_gets_in_after_https_is_turned_off_and_has_its_account_when_it_is_back(play, certificate, arrive):
    tls = "--certificate", certificate[0], "--key", certificate[1], "--allow-host", NAME
    create_account(person := arrive(secure := play(*tls)))
    port = httpx.URL(secure).port
    play("--allow-host", NAME, port=port)
    # The page of `arrive` may fetch from its first address only.
    person.page, person.address = person.page.context.new_page(), f"http://{NAME}:{port}/"
    is_a_guest_without_accounts(person)
    person.address = play(*tls, port=port)
    offers(person.visit("profile"), "Sign out")


def test_a_guest_is_the_same_once_the_table_has_https(server):
    guest, address = server.guest("Cy"), "https://127.0.0.1:8052/api/hello"
    [secure] = server.client.post(address, json={}, headers=guest.headers).cookies.jar
    assert secure.secure and secure.name not in guest.cookies and [secure.value] == list(guest.cookies.values())


def moves_in(file):
    with closing(sqlite3.connect(file)) as sql:
        assert sql.execute("PRAGMA integrity_check").fetchone() == ("ok",)
        return sql.execute("SELECT count(*) FROM table_events").fetchone()[0]


def test_a_backup_has_the_latest_move_while_the_server_runs_and_after_a_kill(server, ann, tmp_path, monkeypatch):
    ann.sit("tripeaks").do("move", "draw")
    with server.database.transaction():  # not even a writer holds it up
        run("backup", tmp_path / "restored" / "peaktower.sqlite3")
    ann.do("move", "draw")
    # A kill leaves the files as they are at that moment.
    killed = shutil.copytree(server.database.folder, tmp_path / "killed")
    monkeypatch.setenv("PEAKTOWER_DATA", str(killed))
    said = run("backup", f"{tmp_path}/daily/")
    [copy] = (tmp_path / "daily").iterdir()
    assert str(copy) in said and moves_in(copy) == 2 and copy.stat().st_mode & 0o777 == 0o600
    server.database = Database(tmp_path / "restored")
    server.restart()
    assert ann.look()["number"] == 1 and ann.do("move", "draw")["number"] == 2


def test_a_backup_creates_migrates_and_replaces_nothing(data_folder, tmp_path):
    with pytest.raises(ValueError, match="there is no database at"):
        run("backup", tmp_path)
    source = Path(shutil.copy(ROOT / "tests/released/v1/database/peaktower.sqlite3", data_folder))
    before = source.read_bytes()
    run("backup", copy := tmp_path / "copy")
    for existing in copy, source:
        with pytest.raises(ValueError, match="exists already"):
            run("backup", existing)
    assert list(data_folder.iterdir()) == [source] and source.read_bytes() == before
    source.write_bytes(b"not a database" * 100)
    with pytest.raises(OSError, match="cannot use the database"):
        run("backup", tmp_path / "second")
    assert list(tmp_path.iterdir()) == [copy]
