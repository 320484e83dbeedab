"""Keeps other sites away from the table, and large uploads out of it."""

from collections.abc import Awaitable, Callable, Iterable

from fastapi import HTTPException, Request, Response
from fastapi.responses import JSONResponse

MAX_UPLOAD = 1_000_000
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
Next = Callable[[Request], Awaitable[Response]]


def guard(hosts: Iterable[str]) -> Callable[[Request, Next], Awaitable[Response]]:
    """A page of another site reaches loopback under its own host's name, or with its own origin."""
    names = {f"[{host}]" if ":" in host else host.lower() for host in hosts}

    async def check(request: Request, answer: Next) -> Response:
        host = request.headers.get("host", "").lower()
        name, _, port = host.rpartition(":")
        origins = f"http://{host}", f"https://{host}"
        foreign = request.headers.get("origin", origins[0]).lower() not in origins
        if request.url.path.startswith("/api"):
            foreign |= request.headers.get("sec-fetch-site", "none") not in ("same-origin", "none")
        if (name if port.isdecimal() else host) not in names:
            response: Response = refusal(400, "this host name is not allowed; see --allow-host")
        elif foreign:
            response = refusal(403, "requests from other sites are not allowed")
        else:
            response = await answer(request)
        response.headers.update(HEADERS)
        return response

    return check


def refusal(status: int, problem: str) -> JSONResponse:
    return JSONResponse({"detail": problem}, status)


async def upload(request: Request) -> bytes:
    """The body, of which no more than the limit is ever held."""
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_UPLOAD:
            raise HTTPException(413, f"an upload may have at most {MAX_UPLOAD:,} bytes")
    return bytes(body)
