"""Gives requests and deliveries their tenant's keyring."""

from collections.abc import Sequence
from functools import lru_cache

from sidecar.config.settings import Route
from sidecar.domain.tenants import REGISTERED_NAME
from sidecar.schemes import Keyring
from sidecar.schemes.signing.checks import FRESH_SECONDS
from sidecar.tenants.cache import TenantCache
from sidecar.tenants.sealing import KeysUnusable, TenantVault

OPEN_KEYRINGS = 64
"""Enough for the busiest tenants. More would crowd the processor's caches."""


class TenantKeys:
    """For one route, and made anew by each reload. None means that there is no such tenant.

    The methods that wait may raise `KeysUnusable` or `StoreUnavailable`.
    """

    def __init__(self, route: Route, encryption_keys: Sequence[str], cache: TenantCache) -> None:
        self.decoy = route.verifier.keyrings.decoy()
        self._cache = cache
        self._open = lru_cache(OPEN_KEYRINGS)(TenantVault(route, encryption_keys).keyring)

    def at_hand(self, tenant: str) -> Keyring | None:
        """As `current`, but None also if that would have to wait, or would raise."""
        sealed = self._cache.at_hand(tenant)
        try:
            return self._open(tenant, sealed) if sealed else None
        except KeysUnusable:
            return None

    def are_settled(self) -> bool:
        """Whether a signature that is still fresh was verified with a key that its tenant still has."""
        return self._cache.is_unchanged_for(FRESH_SECONDS)

    async def current(self, tenant: str) -> Keyring | None:
        """It may be up to a second old."""
        sealed = await self._cache.current(tenant) if REGISTERED_NAME.fullmatch(tenant) else None
        return self._open(tenant, sealed) if sealed else None

    async def confirmed(self, tenant: str) -> Keyring | None:
        """It reflects every change so far."""
        sealed = await self._cache.confirmed(tenant) if REGISTERED_NAME.fullmatch(tenant) else None
        return self._open(tenant, sealed) if sealed else None
