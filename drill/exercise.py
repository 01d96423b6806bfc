"""Takes one site through its faults, one after another, under a load that never stops."""

import asyncio
import random
import sys
import time
from collections.abc import Callable, Sequence

from drill.faults import Fault
from drill.gateway import PATIENCE_SECONDS
from drill.ledger import Round
from drill.provider import Provider
from drill.routes import BUSY, BYSTANDER, IN_FLIGHT
from drill.site import Site
from harness.waiting import HarnessError, until

USUAL_DELAY = 0.005
BACKLOG_DELAY = 1.0
BYSTANDER_RATE = 25
RESUME_SECONDS = 10
"""Once the store is whole again, refusals must end within this."""
OVERDUE_SECONDS = 20
"""How long it waits for events of which the gateway says that they are no longer on their way."""


class Exercise:
    def __init__(self, site: Site, rate: float, seed: str) -> None:
        self._site = site
        self._chance = random.Random(seed)
        self._busy = Provider(site, BUSY, rate, 64, self._chance.random())
        self._bystander = Provider(site, BYSTANDER, BYSTANDER_RATE, 16, self._chance.random())

    async def run(self, faults: Sequence[Fault], has_enough_events: Callable[[], bool]) -> str:
        """Returns what kept it from finishing, if anything did."""
        site = self._site
        try:
            # They first send when this task waits, by which time the first round has begun.
            async with self._busy.sending(), self._bystander.sending():
                for fault in faults:
                    await self._round(fault)
                if not has_enough_events():
                    site.ledger.rounds.append(Round("none", site.store, may_repeat=0))
                while not has_enough_events():
                    await _accepting(self._busy, time.monotonic())
            await self._caught_up(time.monotonic())
        except HarnessError as error:
            return f"{site.store}, {site.ledger.round.fault}: {error}"
        if any(gateway.logged_a_defect for gateway in site.gateways):
            return f"a gateway on {site.store} logged a defect"
        return ""

    async def _round(self, fault: Fault) -> None:
        site, application = self._site, self._site.applications[BUSY]
        this = Round(fault.name, site.store, may_repeat=fault.cuts * IN_FLIGHT * len(site.gateways))
        site.ledger.rounds.append(this)
        await _accepting(self._busy, time.monotonic())
        # A store can only lose what it still holds, so each fault meets a backlog.
        application.delay = BACKLOG_DELAY
        await asyncio.sleep(self._chance.uniform(1, 2))
        application.delay = 4 * USUAL_DELAY
        await fault.strike(site, self._chance)
        ended = time.monotonic()
        application.delay = USUAL_DELAY
        await asyncio.gather(self._recovered(this, ended), self._excuses_ended())
        this.alarms = sum([gateway.has_raised_alarm() for gateway in site.gateways])
        print(
            f"{time.strftime('%X')} {site.store}: {fault.name}, recovered in {this.recovery:.1f} s, "
            f"{this.repeated} repeated, {len(this.unforced)} refused without need, "
            f"the bystander waited up to {this.bystander_delay:.1f} s",
            file=sys.stderr,
        )

    async def _recovered(self, this: Round, ended: float) -> None:
        await _accepting(self._busy, ended)
        await self._caught_up(time.monotonic())
        this.recovery = time.monotonic() - ended

    async def _excuses_ended(self) -> None:
        await self._site.settle()
        self._site.ledger.end_excuses_within(RESUME_SECONDS)
        await _accepting(self._bystander, time.monotonic())
        self._site.ledger.end_excuses_within(1)

    async def _caught_up(self, since: float) -> None:
        """Until the store holds nothing older, not even what it will repeat, and all of it has arrived."""
        ledger = self._site.ledger

        async def drained() -> bool:
            asked = time.monotonic()
            age = await self._site.gateways[0].oldest_waiting()
            return age is not None and age <= asked - since

        await until(drained, PATIENCE_SECONDS, "the backlog to be delivered", every=0.25)
        try:
            await until(lambda: ledger.waiting_since() >= since, OVERDUE_SECONDS, "the events", every=0.1)
        except HarnessError:
            ledger.stop_waiting(since)


async def _accepting(provider: Provider, since: float) -> None:
    def accepting() -> bool:
        return min(provider.acknowledged_at.values()) > since

    await until(accepting, PATIENCE_SECONDS, "every gateway to acknowledge an event")
