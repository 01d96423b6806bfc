"""Shared secrets as keys."""

import hashlib
import hmac
from collections.abc import Iterable, Sequence
from functools import cached_property

from sidecar.domain.comparison import same
from sidecar.schemes.format.encodings import KEY_DECODERS
from sidecar.schemes.format.model import DIGESTS, HMACS, Signature
from sidecar.schemes.reading.keyring import Key, Message

PUBLIC_KEY_HINT = "public"


class SharedKey:
    """Signs with HMAC or a plain digest, or for a token scheme with the secret itself."""

    def __init__(self, algorithm: str, material: bytes, position: int = 0, hint_key: bytes = b"") -> None:
        self.position = position
        """Of its secret in the route's list."""
        self._material = material
        self._hmac = HMACS.get(algorithm, "")
        self._digest = algorithm if algorithm in DIGESTS else ""
        self._keyed: hmac.HMAC | None = None
        """Quicker to copy than to make, but a tenant's key is often used only once."""
        if hint_key:
            # Too many tenants for a slow hash each, but they have an `encryption_key` to key a quick one.
            self.hint = hashlib.blake2s(hint_key + material, digest_size=3).hexdigest()
        elif self._hmac:
            self._keyed = hmac.new(material, None, self._hmac)

    @cached_property
    def hint(self) -> str:
        """Stored with each event. Slow and short, it tells two secrets apart and little more."""
        return hashlib.pbkdf2_hmac("sha256", self._material, b"sidecar key hint", 2000, 3).hex()

    def sign(self, message: Message) -> bytes:
        if not self._hmac:
            if self._digest:
                return hashlib.new(self._digest, b"".join([*message, self._material])).digest()
            return self._material
        mac = self._keyed.copy() if self._keyed else hmac.new(self._material, None, self._hmac)
        for piece in message:
            mac.update(piece)
        return mac.digest()

    def derived_mac(self, purpose: bytes, data: bytes) -> bytes:
        """Under a key of its own, so that no provider or handshake can be made to compute it."""
        return hmac.digest(hashlib.sha256(purpose + self._material).digest(), data, "sha256")

    def verifies(self, message: Message, candidates: Sequence[bytes]) -> bool:
        expected = self.sign(message)
        for candidate in candidates:  # noqa: SIM110  (a generator costs more than the comparison)
            if same(expected, candidate):
                return True
        return False


def hint_of(keys: Iterable[Key]) -> str:
    """For `Event.key_hint`. A provider may sign with several secrets during a rotation."""
    return ",".join(key.hint for key in keys)


def keys_named(keys: Sequence[SharedKey], key_hint: str) -> list[SharedKey]:
    return [key for hint in key_hint.split(",") for key in keys if key.hint == hint]


def key_materials(text: str, encodings: Iterable[str], prefixes: Iterable[str]) -> list[bytes]:
    """The key under each encoding that fits. A prefix only marks an encoded key, so `text` keeps it."""
    encoded = text.strip()
    for prefix in prefixes:
        encoded = encoded.removeprefix(prefix)
    materials = []
    for encoding in encodings:
        try:
            materials.append(KEY_DECODERS[encoding](text if encoding == "text" else encoded))
        except ValueError:
            continue
    return [material for material in materials if material]


def shared_keys(signature: Signature, secret: str, position: int, hint_key: bytes) -> list[SharedKey]:
    materials = key_materials(secret, signature.key, signature.key_prefix)
    if not materials:
        problem = f"is not {' or '.join(signature.key)}" if secret else "is empty"
        raise ValueError(f"the secret {problem}; copy it again, whole, from the provider")
    if signature.algorithm == "basic" and ":" not in secret:
        raise ValueError("write the Basic credentials as USER:PASSWORD")
    if signature.algorithm == "token" and signature.headers and not secret.isprintable():
        raise ValueError("the secret travels in a header, so remove its control characters")
    return [SharedKey(signature.algorithm, material, position, hint_key) for material in materials]
