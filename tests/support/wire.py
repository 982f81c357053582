"""HTTP by hand, for clients that stall, hang up or never stop sending."""

import http.client
import json
import select
import socket
import socketserver
import struct
import threading
from contextlib import ExitStack


def begin(client, method, path, headers):
    """Send a request's head, and return the socket."""
    url = client.base_url
    connection = socket.create_connection((url.host, url.port), timeout=30)
    lines = {"Host": url.host, "Authorization": f"Bearer {client.key}", **headers}
    head = "".join(f"{name}: {value}\r\n" for name, value in lines.items())
    with ExitStack() as on_error:
        on_error.enter_context(connection)
        connection.sendall(f"{method} {path} HTTP/1.1\r\n{head}\r\n".encode())
        on_error.pop_all()
    return connection


def begin_post(client, path, headers):
    return begin(client, "POST", path, headers)


def post(client, path, body, headers=()):
    connection = begin_post(client, path, {"Content-Length": len(body), **dict(headers)})
    connection.sendall(body)
    return connection


class CuttingProxy(socketserver.ThreadingTCPServer):
    """Stands before a server, and replaces the first answer with `instead`, or else a reset."""

    daemon_threads = True

    def __init__(self, client, instead=None):
        super().__init__(("127.0.0.1", 0), _Proxied)
        self.instead = instead
        self.upstream, self.has_cut = (client.base_url.host, client.base_url.port), False
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Proxied(socketserver.BaseRequestHandler):
    def handle(self):
        with socket.create_connection(self.server.upstream) as upstream:
            while True:
                source = select.select([self.request, upstream], [], [])[0][0]
                if not (data := source.recv(65536)):
                    return
                if source is upstream and not self.server.has_cut:
                    self.server.has_cut = True
                    if self.server.instead:
                        self.request.sendall(self.server.instead)
                        return
                    no_linger = struct.pack("ii", 1, 0)
                    self.request.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, no_linger)
                    self.request.close()
                    return
                (self.request if source is upstream else upstream).sendall(data)


def answer(connection):
    with http.client.HTTPResponse(connection) as response:
        response.begin()
        return response.status, json.loads(response.read())
