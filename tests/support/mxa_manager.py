"""Stands in for MemryX's daemon: its control channel, as MxAccl's server.cpp answers it."""

import socket
import struct
import threading
from contextlib import chdir, suppress
from itertools import count

CONNECTION, LOCK, STATUS = 0, 4, 6
BEGIN, END = 0, 1
UNLOCK, TRY_LOCK = 0, 2
OK, NEW_ID, INVALID_DEVICE, NO_DEVICES, LOCKED, NOT_OWNER = 0, 1, 2, 101, 202, 203
DAEMON = 0  # the owner of a module on which the daemon runs its clients' models


def listen(directory, name="10000.sock"):
    directory.mkdir(parents=True, exist_ok=True)
    server = socket.socket(socket.AF_UNIX)
    with chdir(directory):  # a socket's path must be short
        server.bind(name)
    server.listen()
    return server


class Manager:
    """Serves a listening socket. On leaving, it fails the test if a client broke the protocol.

    With greeting, those bytes answer a client's first message. owners has each locked module's
    client, and granted every module that was ever locked."""

    def __init__(self, server, modules, greeting=None):
        self.server, self.modules, self.greeting = server, modules, greeting
        self.owners, self.granted, self.misuse = {}, [], []
        self.mutex = threading.Lock()
        self.threads = [threading.Thread(target=self.accept, daemon=True)]

    def __enter__(self):
        self.threads[0].start()
        return self

    def __exit__(self, *_):
        self.server.shutdown(socket.SHUT_RDWR)
        for thread in self.threads:
            thread.join()
        self.server.close()
        assert not self.misuse

    def accept(self):
        with suppress(OSError):
            for client in count(1):
                arguments = self.server.accept()[0], client
                self.threads.append(
                    threading.Thread(target=self.serve, args=arguments, daemon=True)
                )
                self.threads[-1].start()

    def serve(self, connection, client):
        with connection, connection.makefile("rb") as stream, suppress(OSError):
            try:
                self.converse(connection, stream, client)
            except (AssertionError, struct.error) as error:
                self.misuse.append(error)
        with self.mutex:
            self.owners = {module: who for module, who in self.owners.items() if who != client}

    def converse(self, connection, stream, client):
        def reply(status, value=0):
            connection.sendall(struct.pack("=II", 0, STATUS))
            connection.sendall(struct.pack("=II", status, value))

        hello = struct.unpack("=III", stream.read(12))
        assert hello == (0, CONNECTION, BEGIN), "daemons before 2.2 ignore any other greeting"
        if self.greeting is not None:
            connection.sendall(self.greeting)
            assert not stream.read(), "it went on after a reply that it cannot have understood"
            return
        reply(*((NEW_ID, client) if self.modules else (NO_DEVICES,)))
        while self.modules and (header := stream.read(8)):
            sender, kind = struct.unpack("=II", header)
            assert sender == client and kind in (CONNECTION, LOCK)
            if kind == CONNECTION:
                assert struct.unpack("=I", stream.read(4)) == (END,)
                reply(OK)
                return
            with self.mutex:
                status = self.lock(client, *struct.unpack("=iB3x", stream.read(8)))
            reply(status)

    def lock(self, client, module, action):
        assert action in (UNLOCK, TRY_LOCK), "a blocking request cannot be withdrawn"
        if not 0 <= module < self.modules:
            return INVALID_DEVICE
        if action == UNLOCK:
            if self.owners.get(module) != client:
                return NOT_OWNER
            del self.owners[module]
        elif module in self.owners:
            return LOCKED
        else:
            self.owners[module] = client
            self.granted.append(module)
        return OK
