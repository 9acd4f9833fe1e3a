"""Who may talk to the server: only its own page, and only with the token."""

import hmac
import re
import secrets

from flask import Flask, Response, abort, g, request

_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?")  # A tunnel may change the port.


def guard(app: Flask, token: str) -> None:
    """The token is no cookie, because a browser would send that to every port of this machine."""

    @app.before_request
    def refuse_strangers() -> None:
        g.nonce = secrets.token_urlsafe(16)
        host = request.headers.get("Host", "")
        # A link from elsewhere may open the page, but no other page may call the server.
        opens_page = request.path == "/" and request.headers.get("Sec-Fetch-Dest") == "document"
        site = request.headers.get("Sec-Fetch-Site", "none")
        if (
            not _LOOPBACK.fullmatch(host)  # A stranger's name that has been pointed at loopback.
            or request.headers.get("Origin", f"http://{host}") != f"http://{host}"
            or not (opens_page or site in ("same-origin", "none"))
        ):
            abort(403, "This server answers only its own page, at 127.0.0.1 or localhost.")
        given = request.headers.get("Authorization", "").removeprefix("Bearer ")
        if request.path == "/":
            given = request.args.get("token", given)
        if not hmac.compare_digest(given.encode(errors="replace"), token.encode()):
            abort(401, "Open the whole address that `kgsql serve` printed, with its token.")

    @app.after_request
    def confine(response: Response) -> Response:
        own = f"'nonce-{g.get('nonce')}'"
        response.headers.update(
            {
                "Content-Security-Policy": f"default-src 'none'; script-src {own}; "
                f"style-src {own}; connect-src 'self'; img-src data:; base-uri 'none'; "
                "form-action 'none'; frame-ancestors 'none'",
                "Cache-Control": "no-store",
                "Cross-Origin-Resource-Policy": "same-origin",
                "Referrer-Policy": "same-origin",
                "X-Content-Type-Options": "nosniff",
            }
        )
        return response
