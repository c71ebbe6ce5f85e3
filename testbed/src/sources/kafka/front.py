"""Stands before each mock broker, and adds what the mock lacks.

That is TLS, SASL, a request for all of a group's offsets, and a refusal to give offsets anywhere but at the
coordinator.
"""

import socket
import ssl
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from struct import pack, unpack_from

import sasl

OFFSET_FETCH, SASL_HANDSHAKE, API_VERSIONS, SASL_AUTHENTICATE = 9, 17, 18, 36
NOT_COORDINATOR, UNSUPPORTED_SASL_MECHANISM, SASL_AUTHENTICATION_FAILED = 16, 33, 58
# From this version on, OffsetFetch has another encoding. Such requests are passed on as they are.
COMPACT_OFFSET_FETCH = 6


@dataclass
class Shared:
    """What all fronts of a cluster go by."""

    tls: ssl.SSLContext | None
    # With none, clients do not log in.
    password: str | None
    is_answering: threading.Event = field(default_factory=threading.Event)
    coordinators: dict[str, int] = field(default_factory=dict)
    # For each group, the topics that it has committed to, with their numbers of partitions.
    committed: dict[str, dict[str, int]] = field(default_factory=dict)


class Front:
    def __init__(self, shared: Shared, broker: int, port: int, mock_port: int) -> None:
        self.shared, self.broker, self.port, self.mock_port = shared, broker, port, mock_port
        self.sockets: list[socket.socket] = []

    def start(self) -> None:
        listener = socket.create_server(("127.0.0.1", self.port))
        self.sockets.append(listener)
        threading.Thread(target=self.accept, args=[listener], daemon=True).start()

    def stop(self) -> None:
        while self.sockets:
            with suppress(OSError):
                self.sockets.pop(0).shutdown(socket.SHUT_RDWR)

    def accept(self, listener: socket.socket) -> None:
        with listener, suppress(OSError):
            while True:
                threading.Thread(target=self.serve, args=[listener.accept()[0]], daemon=True).start()

    def serve(self, client: socket.socket) -> None:
        with suppress(OSError):
            if self.shared.tls:
                client = self.shared.tls.wrap_socket(client, server_side=True)
            self.sockets.append(client)
            with client, socket.create_connection(("127.0.0.1", self.mock_port)) as mock:
                session = Session(self, mock)
                while True:
                    request = receive(client)
                    self.shared.is_answering.wait()
                    send(client, request[4:8] + session.answer(request))


class Session:
    """One client's connection. Its replies are without the correlation id."""

    def __init__(self, front: Front, mock: socket.socket) -> None:
        self.shared, self.broker, self.mock = front.shared, front.broker, mock
        self.is_logged_in = self.shared.password is None
        self.exchange: sasl.Exchange | None = None

    def answer(self, request: bytes) -> bytes:
        key, version, _, client_id_length = unpack_from(">hhih", request)
        header_length = 10 + max(client_id_length, 0)
        header, body = request[:header_length], request[header_length:]

        if key == API_VERSIONS:
            return with_sasl(self.forward(request))
        if key == SASL_HANDSHAKE:
            return self.handshake(body[2:].decode())
        if key == SASL_AUTHENTICATE and self.exchange:
            return self.authenticate(self.exchange, body[4:]) + (pack(">q", 0) if version >= 1 else b"")
        if not self.is_logged_in:
            raise ConnectionError("a broker hangs up on a client that has not logged in")
        if key == OFFSET_FETCH and version < COMPACT_OFFSET_FETCH:
            return self.fetch_offsets(version, header, body)
        return self.forward(request)

    def forward(self, request: bytes) -> bytes:
        send(self.mock, request)
        return receive(self.mock)[4:]

    def handshake(self, mechanism: str) -> bytes:
        if self.shared.password is not None and mechanism in sasl.MECHANISMS:
            self.exchange = sasl.begin(mechanism, self.shared.password)
        error = 0 if self.exchange else UNSUPPORTED_SASL_MECHANISM
        return pack(">h", error) + array([string(name) for name in sasl.MECHANISMS])

    def authenticate(self, exchange: sasl.Exchange, message: bytes) -> bytes:
        reply: bytes | None
        try:
            reply = exchange.send(message)
        except StopIteration as end:
            reply, self.exchange = end.value, None
            self.is_logged_in = reply is not None

        if reply is None:
            return pack(">h", SASL_AUTHENTICATION_FAILED) + string("Authentication failed") + pack(">i", 0)
        return pack(">hhi", 0, -1, len(reply)) + reply

    def fetch_offsets(self, version: int, header: bytes, body: bytes) -> bytes:
        group_end = 2 + unpack_from(">h", body)[0]
        group, topics = body[2:group_end].decode(), body[group_end:]
        if self.shared.coordinators.get(group, self.broker) != self.broker:
            throttle_time = pack(">i", 0) if version >= 3 else b""
            return throttle_time + array([]) + pack(">h", NOT_COORDINATOR)

        if topics == pack(">i", -1):
            known = self.shared.committed.get(group, {}).items()
            topics = array([string(name) + array([pack(">i", at) for at in range(count)]) for name, count in known])
        return self.forward(header + string(group) + topics)


def with_sasl(versions: bytes) -> bytes:
    error, count = unpack_from(">hi", versions)
    if error:
        return versions
    added = pack(">hhh", SASL_HANDSHAKE, 0, 1) + pack(">hhh", SASL_AUTHENTICATE, 0, 1)
    return pack(">hi", 0, count + 2) + added + versions[6:]


def string(text: str) -> bytes:
    return pack(">h", len(text.encode())) + text.encode()


def array(items: list[bytes]) -> bytes:
    return pack(">i", len(items)) + b"".join(items)


def send(peer: socket.socket, message: bytes) -> None:
    peer.sendall(pack(">i", len(message)) + message)


def receive(peer: socket.socket) -> bytes:
    length = int.from_bytes(receive_exactly(peer, 4))
    if length > 8 << 20:
        raise ConnectionError("that is no Kafka message; it may be TLS")
    return receive_exactly(peer, length)


def receive_exactly(peer: socket.socket, length: int) -> bytes:
    received = b""
    while len(received) < length:
        part = peer.recv(length - len(received))
        if not part:
            raise ConnectionError("the peer hung up")
        received += part
    return received
