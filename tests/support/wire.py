"""HTTP by hand, for clients that stall, hang up or never stop sending."""

import http.client
import json
import socket


def begin_post(client, path, headers):
    """Send a request's head, and return the socket."""
    url = client.base_url
    connection = socket.create_connection((url.host, url.port), timeout=30)
    lines = {"Host": url.host, "Authorization": f"Bearer {client.key}", **headers}
    head = "".join(f"{name}: {value}\r\n" for name, value in lines.items())
    connection.sendall(f"POST {path} HTTP/1.1\r\n{head}\r\n".encode())
    return connection


def post(client, path, body, headers=()):
    connection = begin_post(client, path, {"Content-Length": len(body), **dict(headers)})
    connection.sendall(body)
    return connection


def answer(connection):
    with http.client.HTTPResponse(connection) as response:
        response.begin()
        return response.status, json.loads(response.read())
