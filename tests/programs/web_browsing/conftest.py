import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest


class _Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *arguments):
        pass


@pytest.fixture
def site(tmp_path, web_pages):
    """Serves the pages that it is given on loopback, and returns the address of the first."""
    folder = tmp_path / "site"
    folder.mkdir()
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(_Quiet, directory=folder))
    threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()

    def serve(**pages):
        for name, html in pages.items():
            (folder / f"{name}.html").write_text(
                f"<!doctype html><meta charset=utf-8>{html}", encoding="utf-8"
            )
        return f"http://127.0.0.1:{server.server_port}/{next(iter(pages))}.html"

    yield serve
    server.shutdown()
    server.server_close()
