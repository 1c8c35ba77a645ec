"""A web server for a scenario's own files."""

import functools
import http.server
import ssl
import subprocess
import threading
from pathlib import Path
from typing import Any


class Site:
    """Serves `folder` on loopback. A path that starts with /held waits for `release`."""

    def __init__(self, folder: Path, *, tls: bool = False) -> None:
        folder.mkdir(exist_ok=True)
        self.folder = folder
        self.release = threading.Event()
        self.requests: list[tuple[str, dict[str, str]]] = []
        site = self

        class Handler(http.server.SimpleHTTPRequestHandler):
            def do_GET(self) -> None:
                site.requests.append((self.path, dict(self.headers)))
                if self.path.startswith("/held"):
                    site.release.wait()
                super().do_GET()

            def log_message(self, *_: Any) -> None:
                pass

        server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=folder))
        server.handle_error = lambda *_: None
        if tls:
            pem = folder.parent / "site.pem"
            make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=site"
            subprocess.run([*make.split(), "-keyout", pem, "-out", pem], check=True, capture_output=True)
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(pem)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
