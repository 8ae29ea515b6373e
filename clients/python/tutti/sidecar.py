"""`tutti-embed`: one model behind OpenAI's /v1/embeddings, on loopback."""

import argparse
import json
import sys
from collections.abc import Callable
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from tutti.results import Json

MOST_BYTES, MOST_TEXTS = 64 << 20, 2048

Encode = Callable[[str], tuple[list[float], int]]


def _error(status: int, message: str) -> tuple[int, Json]:
    return status, {"error": {"message": message, "type": "invalid_request_error"}}


def answer(name: str, encode: Encode, body: bytes) -> tuple[int, Json]:
    try:
        request = json.loads(body)
        texts = [request["input"]] if isinstance(request["input"], str) else request["input"]
        if not isinstance(texts, list) or not all(isinstance(text, str) for text in texts):
            raise TypeError
        "".join(texts).encode()
    except (ValueError, KeyError, TypeError, RecursionError):
        return _error(400, 'the body must be JSON whose "input" is a string or an array of them')
    if request.get("model", name) != name:
        return _error(404, f'this sidecar runs the model "{name}", not "{request["model"]}"')
    if len(texts) > MOST_TEXTS:
        return _error(413, f"there are {len(texts)} texts, and the limit is {MOST_TEXTS}")
    encoded = [encode(text) for text in texts]
    data = [{"object": "embedding", "index": i, "embedding": it[0]} for i, it in enumerate(encoded)]
    tokens = sum(count for _, count in encoded)
    usage = {"prompt_tokens": tokens, "total_tokens": tokens}
    return 200, {"object": "list", "model": name, "data": data, "usage": usage}


def serve(name: str, encode: Encode, port: int) -> ThreadingHTTPServer:
    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True
        timeout = 60

        def do_POST(self) -> None:
            length = self.headers.get("Content-Length", "")
            if self.path != "/v1/embeddings":
                status, reply = _error(404, "the only route is /v1/embeddings")
            elif not length.isdecimal() or int(length) > MOST_BYTES:
                status, reply = _error(413, f"give a Content-Length of at most {MOST_BYTES}")
            else:
                status, reply = answer(name, encode, self.rfile.read(int(length)))
            text = json.dumps(reply).encode()
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(text)))
            if status != 200:
                self.send_header("Connection", "close")  # the body may be unread
            self.end_headers()
            self.wfile.write(text)

        def log_message(self, format: str, *args: object) -> None:
            pass

    return ThreadingHTTPServer(("127.0.0.1", port), Handler)


def main() -> None:
    try:
        from tutti.encoder import USUAL_MODEL, Encoder
    except ImportError as error:
        sys.exit(f"tutti-embed: {error}: install tutti's Python package with the extra [embed]")
    parser = argparse.ArgumentParser(
        "tutti-embed", description="Turns texts into vectors for tutti."
    )
    parser.add_argument(
        "model",
        nargs="?",
        default=USUAL_MODEL,
        help="a repository at huggingface.co, or a folder (%(default)s)",
    )
    parser.add_argument("--file", default="onnx/model.onnx", help="its ONNX file (%(default)s)")
    parser.add_argument(
        "--tokens",
        type=int,
        metavar="N",
        help="how much of a text is read (the model's own, or 256)",
    )
    parser.add_argument("--port", type=int, default=7711, help="on 127.0.0.1 (%(default)s)")
    options = parser.parse_args()
    name = Path(options.model).resolve().name if Path(options.model).is_dir() else options.model
    try:
        server = serve(
            name, Encoder(options.model, options.file, options.tokens).encode, options.port
        )
    except (OSError, ValueError, OverflowError) as error:
        sys.exit(f"tutti-embed: {error}")
    print(
        f"export TUTTI_EMBED_URL=http://127.0.0.1:{server.server_port} TUTTI_EMBED_MODEL={name}",
        flush=True,
    )
    with server, suppress(KeyboardInterrupt):
        server.serve_forever()


if __name__ == "__main__":
    main()
