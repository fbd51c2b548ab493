"""What S3 does and moto does not: regions, keys that expire, refusals, and faults on demand."""

import re
import time

from werkzeug import Request, Response


class RealS3:
    """A WSGI application in front of moto."""

    def __init__(self, moto):
        self._moto = moto
        self.regions = {}
        """By bucket. A request that is signed for another region is refused, as S3 does."""
        self.denies = lambda access_key, request: False
        self.expiries = {}
        """By access key."""
        self.ignores_conditions = False
        self.fails = lambda request: False
        self.cuts = 0
        """How many more downloads end halfway."""

    @Request.application
    def __call__(self, request):
        signed = re.search(r"Credential=(\w+)/\d+/([\w-]+)/s3", str(request.headers))
        if not signed:
            return self._moto
        (key, region), bucket = signed.groups(), request.path.split("/")[1]
        if region != (home := self.regions.get(bucket, region)):
            return _error(400, "AuthorizationHeaderMalformed", home)
        if time.time() > self.expiries.get(key, float("inf")):
            return _error(400, "ExpiredToken", home)
        if self.denies(key, request):
            return _error(403, "AccessDenied", home)
        if self.fails(request):
            return _error(503, "SlowDown", home)
        if self.ignores_conditions:
            for header in ("HTTP_IF_MATCH", "HTTP_IF_NONE_MATCH"):
                request.environ.pop(header, None)
        reply = Response.from_app(self._moto, request.environ, buffered=True)
        reply.headers["x-amz-bucket-region"] = home
        if self.cuts and request.method == "GET":
            self.cuts -= 1
            reply.response = [reply.data[: len(reply.data) // 2]]
        return reply


def _error(status, code, region):
    body = f"<Error><Code>{code}</Code><Message>No</Message><Region>{region}</Region></Error>"
    return Response(body, status, {"x-amz-bucket-region": region})
