"""Whether a connection over loopback comes from the account that runs the server."""

import ipaddress
import os
import struct
import sys
from contextlib import suppress
from pathlib import Path

import psutil

Address = tuple[str, int]


def is_own_connection(client: Address, server: Address) -> bool:
    """False too where the system will not say."""
    with suppress(OSError, ValueError, psutil.Error):
        return _in_linux_table(client, server) if sys.platform == "linux" else _in_own_process(client, server)
    return False


def _in_linux_table(client: Address, server: Address) -> bool:
    """The kernel lists each socket's account, even for a sandboxed browser, whose process psutil cannot look into."""
    for table, version in (("tcp", 4), ("tcp6", 6)):
        ends = [_as_listed(client, version), _as_listed(server, version)]
        for line in Path("/proc/net", table).read_text(encoding="ascii").splitlines():
            fields = line.split()
            if fields[1:3] == ends:
                account, inode = int(fields[7]), int(fields[9])
                return account == os.getuid() and inode != 0  # A socket that has been closed is listed as root's.
    return False


def _as_listed(address: Address, version: int) -> str:
    """An address in hexadecimal words of this machine's byte order. An IPv6 socket can reach an IPv4 address."""
    host = ipaddress.ip_address(address[0])
    packed = (host if host.version >= version else ipaddress.ip_address(f"::ffff:{host}")).packed
    return "".join(f"{word:08X}" for (word,) in struct.iter_unpack("=I", packed)) + f":{address[1]:04X}"


def _in_own_process(client: Address, server: Address) -> bool:
    me = psutil.Process().username()
    try:
        pids = [link.pid for link in psutil.net_connections("tcp") if (link.laddr, link.raddr) == (client, server)]
        return any(pid and psutil.Process(pid).username() == me for pid in pids)
    except psutil.AccessDenied:  # macOS shows connections only process by process.
        for process in psutil.process_iter(["username"]):
            with suppress(psutil.Error):
                links = process.net_connections("tcp") if process.info["username"] == me else []
                if any((link.laddr, link.raddr) == (client, server) for link in links):
                    return True
    return False
