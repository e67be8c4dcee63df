"""The application, and who may reach it: this machine's browser, with the token, and no other."""

import logging
import os
import re
import secrets
import socket
import sys
import threading
import time
import webbrowser
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from importlib import import_module
from pathlib import Path

from flask import Flask, Response, abort, g, request, send_from_directory
from flask.typing import ResponseReturnValue
from werkzeug.serving import make_server

from autograder.batch.folder import PRIVATE
from autograder.errors import UserError
from autograder.limits import MB
from autograder.report.templating import render
from autograder.review import answers, queue
from autograder.review.marking import Marking
from autograder.review.updater import Updater

LOOPBACK = "127.0.0.1"
DOWNLOAD_WAIT = 20  # seconds for which a download waits to take in the last save
# Any port will do, since an SSH tunnel may start at another.
_OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?")
_OUTPUTS = re.compile(
    r"index\.html|(feedback|code|notebooks)/[^/]+\.html|(grades|upload)\.csv|moodle-feedback\.zip"
)
# Each page has a policy of its own, which allows its own style and script and nothing else.
_HEADERS = {
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",  # a student's link must not carry the token away
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def serve(out: Path, port: int, say: Callable[[str], None]) -> None:
    """Until Ctrl-C."""
    with running(out, port) as (address, updater):
        say(f"Marking pages: {address}")
        say("Whoever has this address can change the scores. Press Ctrl-C to stop.")
        if sys.stdout.isatty() and "SSH_CONNECTION" not in os.environ:
            _open_browser(out, address)
        with suppress(KeyboardInterrupt):
            while True:
                time.sleep(60)  # on Windows, Ctrl-C cannot end a wait for a lock or an event
        if not updater.wait(0):
            say("Your changes are saved. Waiting for the output files to be updated.")
            updater.wait(None)
        if updater.error:
            raise UserError(f"your changes are saved, but not yet in grades.csv: {updater.error}")


@contextmanager
def running(out: Path, port: int = 0) -> Iterator[tuple[str, Updater]]:
    marking, token = Marking(out), secrets.token_urlsafe(24)
    try:
        listener = socket.create_server((LOOPBACK, port))
    except (OSError, OverflowError):
        raise UserError(f"cannot listen on port {port}. Give another --port.") from None
    logging.getLogger("werkzeug").setLevel(logging.ERROR)  # it would log every address
    with listener, closing(Updater(out)) as updater:
        updater.follow(marking.version)  # a killed server may have left saves to take in
        app = _application(marking, updater, token)
        for slow in ("autograder.diagnosis.catalogue", "reference.drawing"):
            import_module(slow)  # or the first review would wait for it
        server = make_server(LOOPBACK, port, app, threaded=True, fd=listener.fileno())
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield f"http://{LOOPBACK}:{listener.getsockname()[1]}/{token}/", updater
        finally:
            server.shutdown()


def _application(marking: Marking, updater: Updater, token: str) -> Flask:
    """The token is in every address. A cookie would go to all other servers on this machine."""
    app, one_at_a_time = Flask(__name__, static_folder=None), threading.Lock()
    app.config.update(MAX_CONTENT_LENGTH=8 * MB, MAX_FORM_MEMORY_SIZE=8 * MB)
    for module in (queue, answers):
        app.register_blueprint(module.pages, url_prefix=f"/{token}")

    @app.before_request
    def admit() -> None:
        host, given = request.headers.get("Host", ""), request.path.split("/")[1]
        is_ours = _OWN_HOST.fullmatch(host) and request.origin in (None, f"http://{host}")
        if not (is_ours and secrets.compare_digest(given.encode(), token.encode())):
            abort(403, "Open the address that `autograder review` printed when it last started.")

    @app.before_request
    def wait_for_other_requests() -> None:
        if request.blueprint:
            one_at_a_time.acquire()
            g.marking = marking
            marking.reload()

    @app.teardown_request
    def let_other_requests_in(_: BaseException | None) -> None:
        if g.pop("marking", None):
            updater.follow(marking.version)
            one_at_a_time.release()

    @app.after_request
    def protect(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response

    def why_out_of_date(seconds: float) -> str:
        """Why the outputs do not show the last save, if they do not."""
        with one_at_a_time:
            try:
                marking.reload()
            except UserError as error:
                return f"The grades are out of date: {error}"
            updater.follow(marking.version)
        if not updater.wait(seconds):
            return "The grades are being written, here or by a run of grade."
        return updater.error and f"The grades are out of date: {updater.error}"

    @app.get(f"/{token}/status")
    def status() -> ResponseReturnValue:
        return {"text": why_out_of_date(0) or "The grades are up to date.", "error": updater.error}

    @app.get(f"/{token}/files/<path:name>")
    def output(name: str) -> ResponseReturnValue:
        if not _OUTPUTS.fullmatch(name):
            abort(404)
        if cause := why_out_of_date(DOWNLOAD_WAIT):
            raise UserError(cause)
        is_page = name.endswith(".html")
        return send_from_directory(marking.folder.path.resolve(), name, as_attachment=not is_page)

    @app.errorhandler(UserError)
    def refuse(error: UserError) -> ResponseReturnValue:
        typed = [request.form.get(field) for field in ("score", "reason", "comment", "text")]
        return render("review/stopped.html", cause=str(error), typed=[*filter(None, typed)]), 409

    return app


def _open_browser(out: Path, address: str) -> None:
    """By way of a private file, since other users can read a command's arguments."""
    redirect = out.resolve() / PRIVATE / "review.html"
    redirect.write_text(f'<meta http-equiv="refresh" content="0; url={address}">', encoding="utf-8")
    threading.Thread(target=webbrowser.open, args=[redirect.as_uri()], daemon=True).start()
