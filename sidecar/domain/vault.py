"""Encrypts and authenticates what is put in the store, with keys that are derived from `encryption_key`."""

import os
from collections.abc import Sequence

from sidecar.domain.text import to_bytes

_NONCE_SIZE = 12


class Vault:
    """The first key seals, and all of them open.

    What was sealed opens only for the same `purpose`, such as "endpoint secrets", and the same `context`,
    such as the endpoint's id. So it cannot be moved to another place in the store.
    """

    def __init__(self, keys: Sequence[str], purpose: str) -> None:
        # Imported late, so that a gateway without a key does not hold the library in memory.
        from cryptography.exceptions import InvalidTag
        from cryptography.hazmat.primitives.ciphers.aead import AESGCM

        self._ciphers = [AESGCM(derive_key(key, purpose)) for key in keys]
        self._refusals = (InvalidTag, ValueError)

    def seal(self, context: bytes, plain: bytes) -> bytes:
        nonce = os.urandom(_NONCE_SIZE)
        return nonce + self._ciphers[0].encrypt(nonce, plain, context)

    def open(self, context: bytes, sealed: bytes | memoryview, first_key: int = 0) -> bytes | None:
        """None if no key fits."""
        for cipher in self._ciphers[first_key:]:
            try:
                return cipher.decrypt(sealed[:_NONCE_SIZE], memoryview(sealed)[_NONCE_SIZE:], context)
            except self._refusals:
                continue
        return None

    def resealed(self, context: bytes, sealed: bytes) -> bytes:
        """Moves a value from a later key to the first. Any other is returned as it is."""
        plain = self.open(context, sealed, first_key=1)
        return sealed if plain is None else self.seal(context, plain)


def derive_key(key: str, purpose: str) -> bytes:
    from cryptography.hazmat.primitives.hashes import SHA256
    from cryptography.hazmat.primitives.kdf.hkdf import HKDF

    return HKDF(SHA256(), 32, None, f"sidecar {purpose}".encode()).derive(to_bytes(key))
