"""`tutti-embed`: one model behind OpenAI's /v1/embeddings, on loopback."""

import argparse
import json
import sys
from collections.abc import Callable
from contextlib import suppress
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from tutti.embedding_request import Asked, RefusedError
from tutti.results import Json

MOST_BYTES, MOST_TEXTS = 64 << 20, 2048

Encode = Callable[[str, Asked], tuple[list[float], int]]


def _error(status: int, message: str) -> tuple[int, Json]:
    return status, {"error": {"message": message, "type": "invalid_request_error"}}


def answer(name: str, encode: Encode, body: bytes, headers: Message) -> tuple[int, Json]:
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
    try:
        asked = Asked.of(request, headers)
        encoded = [encode(text, asked) for text in texts]
    except RefusedError as refusal:
        return _error(400, str(refusal))
    except Exception as error:  # ONNX Runtime's have no other base
        return _error(500, f"the model failed: {error}")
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
                status, reply = answer(name, encode, self.rfile.read(int(length)), self.headers)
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
        from tutti.model_head import POOLINGS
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
        help="the longest text, past which one is refused (the model's own, or 256)",
    )
    parser.add_argument("--pooling", choices=POOLINGS, help="in place of the model's own")
    parser.add_argument(
        "--shortens",
        action="store_true",
        help="the model was trained so that the first part of a vector can stand for it",
    )
    parser.add_argument("--port", type=int, default=7711, help="on 127.0.0.1 (%(default)s)")
    options = parser.parse_args()
    name = Path(options.model).resolve().name if Path(options.model).is_dir() else options.model
    try:
        encoder = Encoder(
            options.model,
            options.file,
            options.tokens,
            pooling=options.pooling,
            shortens=options.shortens,
        )
        server = serve(name, encoder.encode, options.port)
    except (OSError, ValueError, OverflowError) as error:
        sys.exit(f"tutti-embed: {error}")
    except Exception as error:  # from ONNX Runtime, or from settings of the wrong shape
        sys.exit(f"tutti-embed: {options.model} cannot be loaded: {error!r}")
    print(f"tutti-embed: {name}: {encoder}", file=sys.stderr)
    print(
        f"export TUTTI_EMBED_URL=http://127.0.0.1:{server.server_port} TUTTI_EMBED_MODEL={name}",
        flush=True,
    )
    with server, suppress(KeyboardInterrupt):
        server.serve_forever()


if __name__ == "__main__":
    main()
