"""Runs a command in a network namespace that has only loopback, or as it is where that is denied.

Usage: loopback_only.py COMMAND [ARGUMENT...]. This is `unshare --net` followed by `ip link set lo
up`, without needing either program. The command keeps its user ID.
"""

import ctypes
import fcntl
import os
import socket
import struct
import sys
from pathlib import Path

CLONE_NEWUSER, CLONE_NEWNET = 0x10000000, 0x40000000
SIOCSIFFLAGS, IFF_UP = 0x8914, 1


def leave_the_network() -> None:
    user, group = os.geteuid(), os.getegid()
    # Only root may make a network namespace without a user namespace around it.
    if ctypes.CDLL(None, use_errno=True).unshare(CLONE_NEWNET | (CLONE_NEWUSER if user else 0)):
        raise OSError(ctypes.get_errno(), "unshare")
    if user:
        Path("/proc/self/setgroups").write_text("deny")
        Path("/proc/self/uid_map").write_text(f"{user} {user} 1")
        Path("/proc/self/gid_map").write_text(f"{group} {group} 1")
    with socket.socket() as handle:
        fcntl.ioctl(handle, SIOCSIFFLAGS, struct.pack("16sh22x", b"lo", IFF_UP))


def is_allowed() -> bool:
    """Tries it in a child: some systems deny only a later step, and there is no way back."""
    if (child := os.fork()) == 0:
        try:
            leave_the_network()
            os._exit(0)
        finally:
            os._exit(1)
    return os.waitpid(child, 0)[1] == 0


if __name__ == "__main__":
    if is_allowed():
        leave_the_network()
    else:
        print("Network namespaces are not allowed here, so this runs without one", file=sys.stderr)
    os.execvp(sys.argv[1], sys.argv[1:])
