"""The routes: the status and the predictions of one model, and the page at `/`."""

import asyncio
import json
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Route

from keras_treenlp.errors import InputError
from keras_treenlp.runtime.server import page
from keras_treenlp.runtime.server.endpoints import Endpoint, predict
from keras_treenlp.runtime.server.protocol import read_object

MAX_BODY_BYTES = 16 << 20
BODY_SECONDS = 60
# Enough that a large request does not hold up the others. Each has working memory of its own.
_WORKERS = 4


class Service:
    """One version of one model. Its `app` is an ASGI application.

    Args:
        name: The model's name in the routes.
        version: Its version there.
        endpoints: By signature.
        explain: What the page shows. Without it, the page says that there is nothing to draw.

    Attributes:
        has_dropped_work: Whether a stop has cut a request off. Its thread may still be busy.
    """

    def __init__(
        self,
        name: str,
        version: int,
        endpoints: Mapping[str, Endpoint],
        explain: page.Explain | None,
    ) -> None:
        self._name, self._version = name, version
        self._endpoints, self._explain = endpoints, explain
        self._workers = ThreadPoolExecutor(_WORKERS)
        self.has_dropped_work = False
        self._page = page.render(name, list(endpoints), can_explain=explain is not None)
        routes = [Route("/", self._show_page), Route("/explain", self._draw, methods=["POST"])]
        for model in ("/v1/models/{name}", "/v1/models/{name}/versions/{version:int}"):
            routes.append(Route(f"{model}:predict", self._predict, methods=["POST"]))
            routes.append(Route(f"{model}:predict", _malformed))
            routes.append(Route(model, self._status))
        routes.append(Route("/v1/{rest:path}", _malformed, methods=["GET", "POST"]))
        handlers = dict.fromkeys((HTTPException, InputError, Exception), _error)
        self.app = Starlette(routes=routes, exception_handlers=handlers)

    async def _show_page(self, request: Request) -> Response:
        return HTMLResponse(self._page, headers={"Content-Security-Policy": page.POLICY})

    async def _draw(self, request: Request) -> Response:
        if (explain := self._explain) is None:
            raise HTTPException(404, "Only a classifier explains a text.")
        return await self._answer(request, lambda asked: page.draw(explain, asked))

    async def _status(self, request: Request) -> Response:
        self._check_model(**request.path_params)
        status = {"error_code": "OK", "error_message": ""}
        version = {"version": str(self._version), "state": "AVAILABLE", "status": status}
        return _json({"model_version_status": [version]})

    async def _predict(self, request: Request) -> Response:
        self._check_model(**request.path_params)
        return await self._answer(request, lambda asked: predict(self._endpoints, asked))

    def _check_model(self, name: str, version: int | None = None) -> None:
        if name != self._name or version not in (None, self._version):
            asked = f"Latest({name})" if version is None else f"Specific({name}, {version})"
            raise HTTPException(
                404,
                f"Servable not found for request: {asked}. "
                f"This server has /v1/models/{self._name}/versions/{self._version}.",
            )

    async def _answer(self, request: Request, reply: Callable[[dict[str, Any]], Any]) -> Response:
        try:
            body = await _read_body(request)
            work = self._workers.submit(lambda: _json(reply(read_object(body))))
            return await asyncio.wrap_future(work)
        except asyncio.CancelledError:
            self.has_dropped_work = True
            raise HTTPException(503, "The server stopped before it had the answer.") from None


async def _read_body(request: Request) -> bytes:
    too_large = f"A request may have {MAX_BODY_BYTES:,} bytes. Send smaller batches."
    if int(request.headers.get("content-length", 0)) > MAX_BODY_BYTES:
        raise HTTPException(413, too_large)
    body = bytearray()
    try:
        async with asyncio.timeout(BODY_SECONDS):
            async for chunk in request.stream():
                body += chunk
                if len(body) > MAX_BODY_BYTES:
                    raise HTTPException(413, too_large)
    except (TimeoutError, ClientDisconnect):
        raise HTTPException(408, f"The body did not arrive in {BODY_SECONDS} seconds.") from None
    return bytes(body)


async def _malformed(request: Request) -> Response:
    raise InputError(
        f"Malformed request: {request.method} {request.url.path}. "
        "The routes are GET /v1/models/NAME and POST /v1/models/NAME:predict."
    )


async def _error(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return _json({"error": error.detail}, error.status_code)
    if isinstance(error, InputError):
        return _json({"error": str(error)}, 400)
    return _json({"error": "The server failed. Its log has the cause."}, 500)


def _json(value: object, status: int = 200) -> Response:
    # Starlette's own refuses NaN, which TF Serving sends.
    body = json.dumps(value, separators=(",", ":"))
    return Response(body, status, media_type="application/json")
