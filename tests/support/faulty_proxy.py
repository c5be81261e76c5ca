"""A proxy for an S3 server that can delay, refuse, cut, stall and damage what passes through it.

It changes no header, not even Host, so signatures stay valid.
"""

import asyncio
import collections
import contextlib
import random
import re
import socket
import threading
from dataclasses import dataclass

from http_mock import Request

FAULTS = ("delay", "throttle", "lose_reply", "cut_head", "cut", "stall", "flip_up", "flip_down")
SLOW_DOWN = b"<Error><Code>SlowDown</Code><Message>Reduce your request rate.</Message></Error>"


@dataclass
class Exchange:
    request: Request
    status: int


def headers_of(head):
    lines = (line.partition(":") for line in head.decode("latin-1").split("\r\n")[1:-2])
    return {name.lower(): value.strip() for name, _, value in lines}


async def read_body(reader, headers):
    """As it was sent, with the lengths of any chunks."""
    if headers.get("transfer-encoding") != "chunked":
        return await reader.readexactly(int(headers.get("content-length", 0)))
    pieces, size = [], None
    while size != 0:
        size = int(line := await reader.readuntil(b"\r\n"), 16)
        pieces += [line, await reader.readexactly(size + 2)]
    return b"".join(pieces)


def with_flipped_bit(body, rng):
    damaged = bytearray(body)
    damaged[rng.randrange(len(body))] ^= 1 << rng.randrange(8)
    return bytes(damaged)


class FaultyProxy(contextlib.AbstractContextManager):
    """Passes everything on unchanged until misbehave() is called. It runs in its own thread."""

    def __init__(self, server_port):
        self.server_port = server_port
        self.exchanges = []
        self.uploads = []
        """The key and the ID of each multipart upload. MinIO cannot list those of a folder."""
        self.injected = collections.Counter()
        self.watch = None
        """Called with each request that the server has answered, before the client knows."""
        self.connections = set()
        self.errors = []
        self.misbehave(seed=0, faults=())
        self.loop = asyncio.new_event_loop()
        self.listener = self.loop.run_until_complete(
            asyncio.start_server(self.serve, "127.0.0.1", 0, backlog=socket.SOMAXCONN)
        )
        self.address = f"http://127.0.0.1:{self.listener.sockets[0].getsockname()[1]}"
        self.thread = threading.Thread(target=self.loop.run_forever, daemon=True)
        self.thread.start()

    def __exit__(self, *_):
        async def stop():
            self.listener.close()
            for task in self.connections:
                task.cancel()
            await asyncio.gather(*self.connections, return_exceptions=True)

        asyncio.run_coroutine_threadsafe(stop(), self.loop).result()
        self.loop.call_soon_threadsafe(self.loop.stop)
        self.thread.join()
        self.loop.close()
        assert not self.errors

    def misbehave(self, seed, faults=FAULTS, share=0.25):
        """Gives about this share of the requests one of these faults."""
        self.seed, self.faults, self.share = seed, faults, share
        self.attempts, self.damaged = collections.Counter(), set()

    def choose_fault(self, request):
        """It depends on the seed and the request, but not on the order in which requests arrive."""
        key = request.path[1:].partition("/")[2]
        query = sorted(it for it in request.query.items() if it[0] != "uploadId")
        name = (request.method, key, str(query), request.headers.get("range"))
        self.attempts[name] += 1
        rng = random.Random(f"{self.seed} {name} {self.attempts[name]}")
        impossible = {
            "flip_up": not (request.method == "PUT" and request.body),
            # Once for each object: data that arrives damaged twice counts as damaged in the store.
            "flip_down": not (request.method == "GET" and key) or query or key in self.damaged,
        }
        possible = [fault for fault in self.faults if not impossible.get(fault)]
        # Few enough in a row that a client's attempts always suffice.
        if not possible or self.attempts[name] % 4 == 0 or rng.random() >= self.share:
            return None, rng
        if (fault := rng.choice(possible)) == "flip_down":
            self.damaged.add(key)
        return fault, rng

    async def serve(self, reader, writer):
        self.connections.add(task := asyncio.current_task())
        try:
            while await self.relay(reader, writer):
                await writer.drain()
        except (ConnectionError, asyncio.IncompleteReadError, asyncio.CancelledError):
            pass  # a client may hang up
        except Exception as error:
            self.errors.append(error)
        finally:
            writer.close()
            self.connections.remove(task)

    async def ask_server(self, head, request):
        reader, writer = await asyncio.open_connection("127.0.0.1", self.server_port, limit=1 << 20)
        with contextlib.closing(writer):
            writer.write(head + request.body)
            status = 100
            while status == 100:
                head = await reader.readuntil(b"\r\n\r\n")
                status = int(head.split()[1])
            body = b"" if request.method == "HEAD" else await read_body(reader, headers_of(head))
        self.exchanges.append(Exchange(request, status))
        if "uploads" in request.query and (found := re.search(rb"<UploadId>(.*?)<", body)):
            self.uploads.append((request.path[1:].partition("/")[2], found[1].decode()))
        if self.watch:
            self.watch(request)
        return status, head, body

    async def relay(self, reader, writer):
        """Handles one request, and returns whether the connection can take another."""
        head = await reader.readuntil(b"\r\n\r\n")
        headers = headers_of(head)
        request = Request(*head.decode().split()[:2], headers, await read_body(reader, headers))
        fault, rng = self.choose_fault(request)
        if fault not in (None, "flip_down"):
            self.injected[fault] += 1

        if fault == "throttle":
            writer.write(b"HTTP/1.1 503 Slow Down\r\nContent-Length: %d\r\n\r\n" % len(SLOW_DOWN))
            writer.write(b"" if request.method == "HEAD" else SLOW_DOWN)
            return True
        if fault == "delay":
            await asyncio.sleep(rng.uniform(0.01, 0.2))
        if fault == "flip_up":
            request.body = with_flipped_bit(request.body, rng)
        status, head, body = await self.ask_server(head, request)

        if fault == "lose_reply":
            return False
        if fault == "cut_head":
            writer.write(head[: rng.randrange(1, len(head) - 2)])
            return False
        if fault in ("cut", "stall"):
            writer.write(head + body[: rng.randrange(len(body))] if body else b"")
            if fault == "stall":
                await reader.read()  # until the client gives up
            return False
        if fault == "flip_down" and status in (200, 206) and body:
            self.injected[fault] += 1
            body = with_flipped_bit(body, rng)
        writer.write(head + body)
        return headers_of(head).get("connection") != "close"
