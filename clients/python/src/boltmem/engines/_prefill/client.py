"""A decoder's calls to one prefill server. Whatever goes wrong is a `PrefillError`."""

from __future__ import annotations

import contextlib
import http.client
import json
import ssl
import urllib.parse
from collections.abc import Generator, Iterator

from ...errors import InvalidRequestError
from .protocol import JOB_PATH, QUOTE_PATH, Description, Job, PrefillError, Quote
from .tls import is_loopback

SILENCE_SECONDS = 5
_MAX_LINE_BYTES = 1 << 20


class Client:
    def __init__(self, url: str, tls: ssl.SSLContext | None) -> None:
        """With a token it uses TLS, whichever scheme the URL has."""
        self.url = url
        self._tls = tls
        try:
            parts = urllib.parse.urlsplit(url if "://" in url else f"http://{url}")
            self._host, self._port = parts.hostname or "", parts.port
            is_plain = parts.path.rstrip("/") in ("", "/v1") and not (parts.query or parts.username)
        except ValueError:
            is_plain = False
        if not (is_plain and parts.scheme in ("http", "https") and self._host and self._port):
            raise InvalidRequestError(f"--prefill-url must have the form https://HOST:PORT, and {url} does not.")
        if tls is None and (parts.scheme == "https" or not is_loopback(self._host)):
            raise InvalidRequestError(
                f"--prefill-url {url} needs --prefill-token-file. Only on loopback may prompts travel in the clear."
            )

    def quote(self, job: Job) -> Quote:
        with self._post(QUOTE_PATH, job) as response:
            fields = json.loads(response.readline(_MAX_LINE_BYTES))
            model = Description(*(fields["model"][name] for name in Description._fields))
            return Quote(model, int(fields["waiting"]), int(fields["cached"]))

    def prefill(self, job: Job) -> Generator[int]:
        """Yields how many tokens are in the server's cache, twice a second or more. Closing it cancels the job."""
        with self._post(JOB_PATH, job) as response:
            stored = 0
            while (line := response.readline(_MAX_LINE_BYTES)).endswith(b"\n"):
                if "error" in (fields := json.loads(line)):
                    raise PrefillError("failed", f"Its prefill failed: {fields['error']}")
                yield (stored := int(fields["stored"]))
            if stored < len(job.tokens):
                raise ConnectionError("the connection closed halfway")

    @contextlib.contextmanager
    def _post(self, path: str, job: Job) -> Iterator[http.client.HTTPResponse]:
        connection = (
            http.client.HTTPSConnection(self._host, self._port, timeout=SILENCE_SECONDS, context=self._tls)
            if self._tls
            else http.client.HTTPConnection(self._host, self._port, timeout=SILENCE_SECONDS)
        )
        try:
            connection.request("POST", path, job.encode(), {"Content-Type": "application/json"})
            with connection.getresponse() as response:
                if response.status != http.HTTPStatus.OK:
                    is_busy = response.status == http.HTTPStatus.SERVICE_UNAVAILABLE
                    detail = json.loads(response.read(_MAX_LINE_BYTES))["detail"]
                    raise PrefillError("busy" if is_busy else "refused", detail)
                yield response
        except (OSError, http.client.HTTPException, ValueError, TypeError, KeyError) as failure:
            raise _explained(failure) from failure
        finally:
            connection.close()


def _explained(failure: Exception) -> PrefillError:
    if isinstance(failure, ssl.SSLCertVerificationError):
        return PrefillError("refused", "Its token is not the one in this server's --prefill-token-file.")
    if isinstance(failure, ssl.SSLError) and failure.reason == "WRONG_VERSION_NUMBER":
        return PrefillError("refused", "It has no token. Give it the same --prefill-token-file.")
    if isinstance(failure, TimeoutError):
        return PrefillError("slow", f"It was silent for {SILENCE_SECONDS} s.")
    if isinstance(failure, OSError):
        return PrefillError("down", f"It cannot be reached: {failure}.")
    return PrefillError("refused", "It does not answer as boltmem-prefill or boltmem-mlx-server would.")
