"""A loopback server that speaks Mistral's OCR API, as badly as a test asks."""

import base64
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

HANG, DROP = "hang", "drop"


def pages(*indexes, text="text", processed=None):
    found = [
        {"index": i, "markdown": f"{text} {i}", "images": [], "dimensions": None} for i in indexes
    ]
    usage = {"pages_processed": len(found) if processed is None else processed}
    return 200, {}, json.dumps({"model": "m", "pages": found, "usage_info": usage}).encode()


class Upstream(ThreadingHTTPServer):
    """Gives its `answers` in turn, and then the last one for ever. A function gets the body."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.will()
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def will(self, *answers):
        self.answers, self.calls = answers, []

    def document(self):
        """The last call's media type and bytes."""
        document = self.calls[-1]["body"]["document"]
        head, _, data = document[document["type"]].partition(";base64,")
        return head.removeprefix("data:"), base64.b64decode(data)

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        calls, answers = self.server.calls, self.server.answers
        calls.append({"path": self.path, "headers": self.headers, "body": body, "at": time.time()})
        answer = answers[min(len(calls), len(answers)) - 1]
        if callable(answer):
            answer = answer(body)
        if answer == HANG:
            self.rfile.read(1)  # Until the caller gives up.
        elif answer != DROP:
            status, headers, content = answer
            self.send_response(status)
            for name, value in ({"Content-Length": len(content)} | headers).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(content)

    def log_message(self, *_):
        pass
