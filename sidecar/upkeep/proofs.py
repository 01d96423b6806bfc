"""Which secrets prove an event, under the present configuration."""

from sidecar.config.settings import Settings
from sidecar.domain.events import Event
from sidecar.domain.proofs import with_proof
from sidecar.store.contract import OUTBOUND


def proof_secrets(event: Event, settings: Settings) -> tuple[str, ...]:
    if event.route == OUTBOUND:
        return settings.outbound.encryption_keys if settings.outbound else ()
    return settings.routes[event.route].proof_secrets if event.route in settings.routes else ()


def with_missing_proof(event: Event, settings: Settings) -> Event:
    """For a genuine copy, or an event of release 0.1 while there is no key and the store is trusted anyway."""
    secrets = proof_secrets(event, settings)
    return with_proof(event, secrets[0]) if secrets and not event.proof else event
