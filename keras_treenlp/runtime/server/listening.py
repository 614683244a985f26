"""Runs an application on a port until a signal stops it."""

import signal
import socket
from collections.abc import Callable

import uvicorn
from starlette.types import ASGIApp

from keras_treenlp.errors import InputError

_SECONDS_TO_FINISH = 10


def listen(host: str, port: int) -> socket.socket:
    """Port 0 is any that is free."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise InputError(
            f"Cannot listen on {host}, port {port}: {error.strerror}. "
            "Choose another --host or --port; --port 0 takes a free one."
        ) from error
    # Connections inherit it. Without it, a reply's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def url_of(listener: socket.socket) -> str:
    host, port, *_ = listener.getsockname()
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def run(app: ASGIApp, listener: socket.socket, announce: Callable[[], None]) -> None:
    """Returns after SIGINT or SIGTERM, once the requests under way have their answers.

    `announce` is called as soon as requests and those signals can be sent.
    """
    config = uvicorn.Config(
        app, lifespan="off", log_level="warning", timeout_graceful_shutdown=_SECONDS_TO_FINISH
    )
    server = uvicorn.Server(config)
    # Uvicorn raises a signal again after it has stopped, for the handler that it found.
    stops = (signal.SIGINT, signal.SIGTERM)
    before = {number: signal.signal(number, server.handle_exit) for number in stops}
    try:
        announce()
        server.run([listener])
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
