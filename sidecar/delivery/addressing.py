"""The path and query of one attempt: the target's own, with the event's path or parameters, and its query."""

from yarl import URL

from sidecar.config.settings import Route, Target
from sidecar.delivery.sender import Undeliverable
from sidecar.domain.events import Event
from sidecar.domain.paths import PARAMETER, fill_parameters


class Addresser:
    """It never gives a whole URL, so nothing in an event can choose the host."""

    def __init__(self, route: Route, target: Target) -> None:
        self._route = route
        self._own = URL(target.url, encoded=True).raw_path_qs
        self._prefix = self._own.removesuffix(route.path) if target.follows_path else None
        self._is_fixed = not (target.follows_path or PARAMETER.search(self._own))

    def path_and_query(self, event: Event, query: str) -> str:
        """Raises `Undeliverable` if the route's path has changed, and the event's no longer gives what is needed."""
        address = self._own if self._is_fixed else self._filled(event)
        if not query:
            return address
        path, _, own_query = address.partition("?")
        received = query.split("&")
        own = [pair for pair in own_query.split("&") if pair and pair not in received]
        return f"{path}?{'&'.join([*own, query])}"

    def _filled(self, event: Event) -> str:
        route = self._route
        if self._prefix is not None and route.pattern.fits(event.path):
            # Some servers take what follows two leading slashes for a host.
            return f"{self._prefix}/{event.path.lstrip('/')}"
        if (values := route.pattern.match(event.path)) is None:
            values = route.path_values(event.tenant)
        try:
            if self._prefix is None:
                return fill_parameters(self._own, values)
            return self._prefix + route.pattern.fill(values)
        except KeyError:
            raise Undeliverable("path_changed") from None
