"""Every connection here is to a socket that the test itself opens."""

import os
import socket
import sys
from contextlib import contextmanager

import pytest

from dashboard.server import accounts

NOBODY = 65534
LOOKUPS = [accounts.is_own_connection, accounts._in_own_process]


@contextmanager
def connected(client, host="127.0.0.1"):
    """The addresses of both ends, as the server sees them."""
    with socket.create_server(("127.0.0.1", 0)) as server, client:
        client.connect((host, server.getsockname()[1]))
        accepted, address = server.accept()
        with accepted:
            yield address, server.getsockname()


@pytest.mark.parametrize("is_own", LOOKUPS)
def test_only_an_open_connection_of_this_account_is_its_own(is_own):
    with connected(client := socket.socket()) as (address, server):
        assert is_own(address, server)
        assert not is_own(("127.0.0.2", address[1]), server)
        client.close()
        assert not is_own(address, server)


@pytest.mark.skipif(sys.platform != "linux" or os.geteuid() != 0, reason="Only root can act as another account.")
def test_another_accounts_connection_is_not():
    os.seteuid(NOBODY)
    try:
        client = socket.socket()
    finally:
        os.seteuid(0)
    with connected(client) as ends:
        assert not accounts.is_own_connection(*ends)
