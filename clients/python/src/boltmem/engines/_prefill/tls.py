"""TLS from a shared token. Both ends derive the same certificate from it, and each demands that one of the other."""

from __future__ import annotations

import datetime
import hashlib
import ipaddress
import ssl
import tempfile
from pathlib import Path
from typing import NamedTuple

from ..._arrays import extras
from ...errors import InvalidRequestError

# Whoever connects learns the public key, and can test guesses against it.
_MIN_TOKEN_CHARACTERS = 32
_MAX_TOKEN_CHARACTERS = 4096
_REMEDY = "Make one with `openssl rand -hex 32`."


class Contexts(NamedTuple):
    server: ssl.SSLContext
    client: ssl.SSLContext


def from_token_file(path: str) -> Contexts:
    with tempfile.NamedTemporaryFile() as file:  # Python reads a private key only from a file.
        file.write(_key_and_certificate(_read_token(path)))
        file.flush()
        contexts = Contexts(ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT))
        for context in contexts:
            context.minimum_version = ssl.TLSVersion.TLSv1_3
            context.check_hostname = False
            context.verify_mode = ssl.CERT_REQUIRED
            context.load_cert_chain(file.name)
            context.load_verify_locations(file.name)
    return contexts


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.removeprefix("::ffff:")).is_loopback
    except ValueError:
        return host == "localhost"


def _read_token(path: str) -> str:
    try:
        with Path(path).expanduser().open(encoding="utf-8-sig") as file:
            text = file.read(_MAX_TOKEN_CHARACTERS + 1)
    except (OSError, UnicodeError) as cause:
        raise InvalidRequestError(f"Cannot read the token file {path} as UTF-8 text: {cause}.") from None
    token = text.strip()
    if len(token) < _MIN_TOKEN_CHARACTERS or len(text) > _MAX_TOKEN_CHARACTERS or not token.isprintable():
        sizes = f"{_MIN_TOKEN_CHARACTERS} to {_MAX_TOKEN_CHARACTERS}"
        raise InvalidRequestError(f"The token file {path} must hold one line of {sizes} characters. {_REMEDY}")
    return token


def _key_and_certificate(token: str) -> bytes:
    """Ed25519 signs without randomness, so these are the same bytes on every machine."""
    x509 = extras.load("cryptography.x509", "transformers")
    formats = extras.load("cryptography.hazmat.primitives.serialization")
    seed = hashlib.sha256(b"boltmem.prefill.1\0" + token.encode()).digest()
    key = extras.load("cryptography.hazmat.primitives.asymmetric.ed25519").Ed25519PrivateKey.from_private_bytes(seed)
    name = x509.Name.from_rfc4514_string("CN=boltmem prefill")
    certificate = x509.CertificateBuilder(
        issuer_name=name,
        subject_name=name,
        public_key=key.public_key(),
        serial_number=1,
        not_valid_before=datetime.datetime(1970, 1, 1),
        not_valid_after=datetime.datetime(9999, 1, 1),
    ).sign(key, None)
    private = key.private_bytes(formats.Encoding.PEM, formats.PrivateFormat.PKCS8, formats.NoEncryption())
    return bytes(private + certificate.public_bytes(formats.Encoding.PEM))
