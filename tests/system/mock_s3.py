"""A stand-in for S3 that keeps one bucket in memory, checks signatures, and can be made to fail."""

import base64
import hashlib
import hmac
import re
import threading
from dataclasses import dataclass
from datetime import UTC, datetime
from urllib.parse import parse_qsl, quote, unquote, urlsplit
from xml.sax.saxutils import escape

STAMP = "x-amz-meta-tuttistamp"


def element(name, **children):
    inner = "".join(f"<{key}>{value}</{key}>" for key, value in children.items())
    return f"<{name}>{inner}</{name}>"


def error(status, code, headers=()):
    return status, headers, element("Error", Code=code, Message="as planned").encode()


def secret_of(key_id):
    return f"hush-{key_id}"


def signature(request, scope, names, secret):
    url = urlsplit(request.target)
    pairs = sorted(parse_qsl(url.query, keep_blank_values=True))
    canonical = [
        request.method,
        quote(unquote(url.path)),
        "&".join(f"{name}={quote(value, safe='')}" for name, value in pairs),
        "".join(f"{name}:{request.headers[name]}\n" for name in names.split(";")),
        names,
        hashlib.sha256(request.body).hexdigest(),
    ]
    digest = hashlib.sha256("\n".join(canonical).encode()).hexdigest()
    statement = f"AWS4-HMAC-SHA256\n{request.headers['x-amz-date']}\n{scope}\n{digest}"
    key = f"AWS4{secret}".encode()
    for step in [*scope.split("/"), statement]:
        key = hmac.digest(key, step.encode(), "sha256")
    return key.hex()


@dataclass
class Object:
    body: bytes
    stamp: str
    modified: str


class Bucket:
    def __init__(self):
        self.lock = threading.Lock()
        self.objects = {}
        self.uploads = {}
        self.started_uploads = 0
        self.signers = []  # the key's id and the session token, of each request
        self.region = "us-east-1"
        self.honours_conditions = True
        self.page_keys = 1000
        self.faults = []

    def fail(self, pattern, *faults):
        """The next requests whose "METHOD target" matches get these, one each.

        A fault is an answer, or a function of the request and of the one that serves it.
        """
        self.faults += [(re.compile(pattern), fault) for fault in faults]

    def __call__(self, request):
        with self.lock:
            line = f"{request.method} {request.target}"
            found = next((each for each in self.faults if each[0].search(line)), None)
            if found:
                self.faults.remove(found)
        if not found:
            return self.serve(request)
        return found[1](request, self.serve) if callable(found[1]) else found[1]

    def serve(self, request):
        with self.lock:
            refusal = self.check_signature(request) or self.check_checksum(request)
            status, headers, body = refusal or self.route(request)
        return status, headers, b"" if request.method == "HEAD" else body

    def check_signature(self, request):
        pattern = r"AWS4-HMAC-SHA256 Credential=([^/]+)/(\S+), SignedHeaders=(\S+), Signature=(\w+)"
        key_id, scope, names, given = re.fullmatch(
            pattern, request.headers["Authorization"]
        ).groups()
        if scope.split("/")[1] != self.region:
            return error(301, "PermanentRedirect", [("x-amz-bucket-region", self.region)])
        if given != signature(request, scope, names, secret_of(key_id)):
            return error(403, "SignatureDoesNotMatch")
        self.signers.append((key_id, request.headers["x-amz-security-token"]))
        return None

    @staticmethod
    def check_checksum(request):
        """As a bucket with Object Lock does."""
        expected = base64.b64encode(hashlib.md5(request.body).digest()).decode()
        if request.method == "PUT" and request.headers["Content-MD5"] != expected:
            return error(400, "BadDigest" if request.headers["Content-MD5"] else "InvalidRequest")
        return None

    def route(self, request):
        url = urlsplit(request.target)
        _, bucket, key = unquote(url.path).split("/", 2)
        query = dict(parse_qsl(url.query, keep_blank_values=True))
        if bucket != "bucket":
            return error(404, "NoSuchBucket")
        if not key:
            return self.list(query)
        if query:
            return self.multipart(request, key, query)
        if request.method == "PUT":
            return self.create(request, key, request.body, request.headers[STAMP])
        if request.method == "DELETE":
            self.objects.pop(key, None)
            return 204, [], b""
        found = self.objects.get(key)
        return (200, [(STAMP, found.stamp)], found.body) if found else error(404, "NoSuchKey")

    def create(self, request, key, body, stamp):
        if self.honours_conditions and request.headers["If-None-Match"] and key in self.objects:
            return error(412, "PreconditionFailed")
        self.objects[key] = Object(body, stamp, datetime.now(UTC).isoformat())
        return 200, [], b""

    def list(self, query):
        after = bytes.fromhex(query.get("continuation-token", "+/=")[3:]).decode()
        after = after or query.get("start-after", "")
        keys = sorted(k for k in self.objects if k.startswith(query["prefix"]) and k > after)
        page = keys[: min(self.page_keys, int(query["max-keys"]))]
        text = f"<IsTruncated>{str(page != keys).lower()}</IsTruncated>"
        if page != keys:
            text += f"<NextContinuationToken>+/={page[-1].encode().hex()}</NextContinuationToken>"
        for key in page:
            size, modified = len(self.objects[key].body), self.objects[key].modified
            text += element("Contents", Key=escape(key), Size=size, LastModified=modified)
        return 200, [], f"<ListBucketResult>{text}</ListBucketResult>".encode()

    def multipart(self, request, key, query):
        if "uploads" in query:
            self.started_uploads += 1
            name = f"up+load/{self.started_uploads}"
            self.uploads[name] = (request.headers[STAMP], {})
            return 200, [], element("InitiateMultipartUploadResult", UploadId=name).encode()
        if query["uploadId"] not in self.uploads:
            return error(404, "NoSuchUpload")
        stamp, parts = self.uploads[query["uploadId"]]
        if request.method == "PUT":
            tag = f'"{query["partNumber"]}"'
            parts[tag] = request.body
            return 200, [("ETag", tag)], b""
        if request.method == "POST":
            tags = re.findall("<ETag>(.*?)</ETag>", request.body.decode())
            answer = self.create(request, key, b"".join(parts[tag] for tag in tags), stamp)
            if answer[0] != 200:
                return answer
        del self.uploads[query["uploadId"]]
        return 200, [], b" \n<CompleteMultipartUploadResult/>"
