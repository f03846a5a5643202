"""A server on a Unix socket, which answers each line in capitals."""

import socketserver
import threading

from .waiting import in_background


class Shout(socketserver.StreamRequestHandler):
    def handle(self):
        self.server.clients += 1
        for line in self.rfile:
            self.wfile.write(line.upper())
        self.server.hung_up.set()


def serve_socket(quiver, name):
    server = socketserver.ThreadingUnixStreamServer(str(quiver.home / name), Shout)
    server.daemon_threads, server.clients, server.hung_up = True, 0, threading.Event()
    in_background(lambda: server.serve_forever(0.05))
    quiver.cleanup.callback(server.server_close)
    quiver.cleanup.callback(server.shutdown)
    return server
