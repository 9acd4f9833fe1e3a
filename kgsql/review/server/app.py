"""The web application, and running it."""

import logging
import secrets
import webbrowser
from typing import Any

import click
from flask import Flask, Response, jsonify, request
from waitress.server import create_server
from werkzeug.exceptions import HTTPException

from kgsql.errors import KgsqlError
from kgsql.progress import log
from kgsql.review.server import DEFAULT_PORT
from kgsql.review.server.deciding import add_deciding
from kgsql.review.server.guard import guard
from kgsql.review.server.reading import add_reading
from kgsql.review.server.refreshing import Refresher
from kgsql.review.server.turns import Turns
from kgsql.store.database import Database
from kgsql.store.files import InUse

LARGEST_REQUEST = 5_000_000  # bytes
THREADS = 16  # Most of them only wait for their turn.


def create_app(database: Database, token: str) -> Flask:
    app = Flask("review", static_folder=None)
    app.config["MAX_CONTENT_LENGTH"] = LARGEST_REQUEST
    turns, refresher = Turns(database), Refresher(database)
    guard(app, token)
    add_reading(app, database, turns)
    add_deciding(app, turns)

    @app.route("/api/refresh", methods=["GET", "POST"])
    def refresh() -> dict[str, Any]:
        if request.method == "POST":
            refresher.start()
        return refresher.progress()

    @app.errorhandler(KgsqlError)
    @app.errorhandler(HTTPException)
    def explain(error: KgsqlError | HTTPException) -> tuple[Response, int]:
        if isinstance(error, HTTPException):
            message, status = error.description, error.code or 500
        else:
            message, status = str(error), 503 if isinstance(error, InUse) else 422
        if request.path.startswith("/api/"):
            return jsonify(error=message), status
        return Response(message, mimetype="text/plain"), status

    return app


def serve(database: Database, port: int | None, open_browser: bool) -> None:
    """Until Ctrl-C. With no `port`, it takes the usual one, or any if that is taken."""
    token = secrets.token_urlsafe(24)
    app = create_app(database, token)
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    try:
        server = _listen(app, DEFAULT_PORT if port is None else port)
    except OSError as error:
        if port is not None:
            raise KgsqlError(
                f"Cannot listen on port {port}: {error.strerror}. Choose another --port."
            ) from None
        server = _listen(app, 0)
    address = f"http://127.0.0.1:{server.effective_port}/?token={token}"
    log.info("Open this address to review %s. Ctrl-C stops the server.", database.name)
    click.echo(address)
    if open_browser:
        webbrowser.open(address)
    try:
        server.run()
    finally:
        server.close()


def _listen(app: Flask, port: int) -> Any:
    return create_server(
        app, host="127.0.0.1", port=port, threads=THREADS, max_request_body_size=LARGEST_REQUEST
    )
