"""A `treenlp serve` process on a free loopback port."""

import http.client
import json
import subprocess
import sys
from contextlib import closing, contextmanager
from urllib.parse import urlsplit

# As in the install for serving, these cannot be imported.
WITHOUT_TENSORFLOW = """
import sys
sys.modules.update(dict.fromkeys(["tensorflow", "keras", "matplotlib", "scipy", "requests"]))
from keras_treenlp.cli.main import main
main()
"""
TREENLP = [sys.executable, "-c", WITHOUT_TENSORFLOW]


class Server:
    def __init__(self, process):
        self.process = process
        self.url = process.stdout.readline().strip()
        assert self.url.startswith("http://127.0.0.1:"), process.stderr.read()

    def connect(self):
        return closing(http.client.HTTPConnection(urlsplit(self.url).netloc, timeout=60))

    def ask(self, path, body=None):
        """Gives the status and the JSON. A request with a body is a POST."""
        with self.connect() as connection:
            data = json.dumps(body) if isinstance(body, dict | list) else body
            connection.request("GET" if body is None else "POST", path, data)
            response = connection.getresponse()
            assert response.headers["Content-Type"] == "application/json"
            return response.status, json.load(response)


@contextmanager
def serving(*arguments, prelude=""):
    command = [sys.executable, "-c", prelude + WITHOUT_TENSORFLOW]
    command += ["serve", "--port", "0", *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes) as process:
        try:
            yield Server(process)
        finally:
            process.kill()
