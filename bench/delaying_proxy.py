"""Imitates a distant server: a TCP proxy that holds back the start of each request.

Usage: delaying_proxy.py SERVER_PORT SECONDS. Prints its own port. A request starts when the client
sends after the server has, so this works without parsing HTTP or decrypting TLS. The data goes
from socket to socket inside the kernel.
"""

import contextlib
import fcntl
import os
import resource
import socket
import sys
import threading
import time
from collections.abc import Callable

PIPE_BYTES = 1 << 20


def forward(source: socket.socket, sink: socket.socket, before_each: Callable[[], None]) -> None:
    outlet, inlet = os.pipe()
    with contextlib.suppress(OSError):  # either side may hang up
        # Other users have a quota for all their pipes, beyond which new ones get only two pages.
        if os.geteuid() == 0:
            with contextlib.suppress(PermissionError):
                fcntl.fcntl(inlet, fcntl.F_SETPIPE_SZ, PIPE_BYTES)
        while size := os.splice(source.fileno(), inlet, PIPE_BYTES):
            before_each()
            while size:
                size -= os.splice(outlet, sink.fileno(), size)
    with contextlib.suppress(OSError):
        sink.shutdown(socket.SHUT_RDWR)
    os.close(outlet)
    os.close(inlet)


def serve(client: socket.socket, server_port: int, delay_seconds: float) -> None:
    is_new_request = True

    def note_reply() -> None:
        nonlocal is_new_request
        is_new_request = True

    def hold_request() -> None:
        nonlocal is_new_request
        if is_new_request:
            time.sleep(delay_seconds)
            is_new_request = False

    with client, socket.create_connection(("127.0.0.1", server_port)) as server:
        for side in (client, server):
            side.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        replies = threading.Thread(target=forward, args=(server, client, note_reply))
        replies.start()
        forward(client, server, hold_request)
        replies.join()


def main() -> None:
    server_port, delay_seconds = int(sys.argv[1]), float(sys.argv[2])
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))  # six for a connection
    listener = socket.create_server(("127.0.0.1", 0), backlog=socket.SOMAXCONN)
    print(listener.getsockname()[1], flush=True)
    while True:
        client, _ = listener.accept()
        threading.Thread(target=serve, args=(client, server_port, delay_seconds)).start()


if __name__ == "__main__":
    main()
