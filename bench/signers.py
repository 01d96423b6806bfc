"""Signs as the providers do, independently of the gateway's own code."""

import hmac
from base64 import b64encode
from collections.abc import Callable
from dataclasses import dataclass
from hashlib import sha256
from urllib.parse import parse_qsl

import jwt
from cryptography.hazmat.primitives.asymmetric import ec, ed25519
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

SECRET = "whsec_bench0bench0bench0bench0bench0"
PUBLIC_URL = "https://hooks.example.com"
_KEY = SECRET.encode()
_ED25519 = ed25519.Ed25519PrivateKey.generate()
_ECDSA = ec.generate_private_key(ec.SECP256R1())


@dataclass(frozen=True)
class Provider:
    name: str
    credentials: dict[str, str]
    """The keys that a route needs to verify it."""
    sign: Callable[[bytes, str, str], dict[str, str]]
    """From the body, the event's id and the Unix time, to headers."""
    stripe_secret: Callable[[str], str] | None = None
    """From the event's id. With it, the load generator can sign as it sends."""

    @property
    def path(self) -> str:
        return f"/webhooks/{self.name}"


def _base64(data: bytes) -> str:
    return b64encode(data).decode()


def _stripe(body: bytes, id: str, now: str, key: bytes = _KEY) -> dict[str, str]:
    return {"Stripe-Signature": f"t={now},v1={hmac.digest(key, f'{now}.'.encode() + body, 'sha256').hex()}"}


def _github(body: bytes, id: str, now: str) -> dict[str, str]:
    return {
        "X-GitHub-Delivery": id,
        "X-Hub-Signature-256": f"sha256={hmac.digest(_KEY, body, 'sha256').hex()}",
    }


def _shopify(body: bytes, id: str, now: str) -> dict[str, str]:
    signature = _base64(hmac.digest(_KEY, body, "sha256"))
    return {"X-Shopify-Webhook-Id": id, "X-Shopify-Event-Id": id, "X-Shopify-Hmac-Sha256": signature}


def _standard(body: bytes, id: str, now: str) -> dict[str, str]:
    signature = _base64(hmac.digest(_KEY, f"{id}.{now}.".encode() + body, "sha256"))
    return {"Webhook-Id": id, "Webhook-Timestamp": now, "Webhook-Signature": f"v1,{signature}"}


def _twilio(body: bytes, id: str, now: str) -> dict[str, str]:
    signed = (
        PUBLIC_URL + TWILIO.path + "".join(name + value for name, value in sorted(parse_qsl(body.decode())))
    )
    return {"X-Twilio-Signature": _base64(hmac.digest(_KEY, signed.encode(), "sha1"))}


def _gitlab(body: bytes, id: str, now: str) -> dict[str, str]:
    return {"X-Gitlab-Token": SECRET, "Idempotency-Key": id}


def _netlify(body: bytes, id: str, now: str) -> dict[str, str]:
    return {"X-Webhook-Signature": jwt.encode({"iss": "netlify", "sha256": sha256(body).hexdigest()}, _KEY)}


def _standard_ed25519(body: bytes, id: str, now: str) -> dict[str, str]:
    signature = _base64(_ED25519.sign(f"{id}.{now}.".encode() + body))
    return {"Webhook-Id": id, "Webhook-Timestamp": now, "Webhook-Signature": f"v1a,{signature}"}


def _sendgrid(body: bytes, id: str, now: str) -> dict[str, str]:
    signature = _base64(_ECDSA.sign(now.encode() + body, ec.ECDSA(SHA256())))
    return {
        "X-Twilio-Email-Event-Webhook-Timestamp": now,
        "X-Twilio-Email-Event-Webhook-Signature": signature,
    }


_SHARED = {"secret": SECRET}
_ED25519_PUBLIC = _ED25519.public_key().public_bytes_raw()
_ECDSA_PUBLIC = _ECDSA.public_key().public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)

STRIPE = Provider("stripe", _SHARED, _stripe, lambda id: SECRET)
FORGER = Provider("stripe", _SHARED, lambda body, id, now: _stripe(body, id, now, b"a guess"))
GITHUB = Provider("github", _SHARED, _github)
SHOPIFY = Provider("shopify", _SHARED, _shopify)
STANDARD = Provider("standard-webhooks", {"secret": f"whsec_{_base64(_KEY)}"}, _standard)
TWILIO = Provider("twilio", _SHARED, _twilio)
GITLAB = Provider("gitlab", _SHARED, _gitlab)
NETLIFY = Provider("netlify", _SHARED, _netlify)
STANDARD_ED25519 = Provider(
    "standard-webhooks", {"public_key": f"whpk_{_base64(_ED25519_PUBLIC)}"}, _standard_ed25519
)
SENDGRID = Provider("sendgrid", {"public_key": _base64(_ECDSA_PUBLIC)}, _sendgrid)


def stripe_with(secret_for: Callable[[str], str]) -> Provider:
    """Stripe with many accounts. `secret_for` takes the event's id."""
    return Provider(
        "stripe", {}, lambda body, id, now: _stripe(body, id, now, secret_for(id).encode()), secret_for
    )
