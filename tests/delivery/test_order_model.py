"""Two real dispatchers on one store, against a model of what ordering promises.

Events arrive shuffled and repeated, attempts fail, and dispatchers die with leases in hand.
"""

import asyncio
import random
from collections import Counter, defaultdict

import pytest

from harness.waiting import until
from sidecar.config import load
from sidecar.delivery import worker
from sidecar.delivery.dispatcher import Dispatcher
from sidecar.delivery.policy import Policy
from sidecar.delivery.results import Result
from sidecar.delivery.sender import Grant, QueueConfig, Sender
from sidecar.domain.events import ACTIVE, STATES
from sidecar.store import open_store
from tests.support.queues import admission

KEYS, EVENTS = 6, 150


class Model(Sender):
    label, policy = "app", Policy((0.005,) * 3, 3, "rejected", watermark_ttl=600)

    def __init__(self, chance):
        self.chance = chance
        self.busy = set()
        self.taken = defaultdict(list)
        self.violations = []

    def admit(self, in_flight, arrivals, wake):
        return Grant(3 - in_flight) if in_flight < 3 else None

    def occupy(self, grant, delivery):
        grant.count -= 1

    def give_back(self, grant):
        pass

    def vacate(self, slot, result):
        pass

    async def send(self, event, attempt, *, stale):
        key, version, is_snapshot = event.body.decode().split()
        if key in self.busy:
            self.violations.append(f"two attempts at once for {key}")
        self.busy.add(key)
        try:
            await asyncio.sleep(self.chance.random() * 0.004)
        finally:
            self.busy.discard(key)
        if self.chance.random() < 0.3:
            return self.chance.choice([Result("retry"), Result("rejected"), Result("unreachable")])
        self.taken[key].append((event.id, int(version), is_snapshot == "True", stale))
        return Result("delivered")


class Replica:
    def __init__(self, settings, model):
        self.store, self.model = open_store(settings), model
        self.queue = self.store.queue("shop")
        self.start()

    def start(self):
        async def destination(name):
            return self.model

        self.dispatcher = Dispatcher(self.store)
        self.dispatcher.configure([QueueConfig(self.queue, destination)])

    async def crash(self):
        await self.dispatcher.close()
        self.start()


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.slow
async def test_order_holds_under_failures(seed, on_either, tmp_path, monkeypatch):
    for name, seconds in (("LEASE_SECONDS", 1.0), ("RENEW_AFTER", 0.2), ("ABANDON_AFTER", 0.5)):
        monkeypatch.setattr(worker, name, seconds)
    config = on_either | {
        "upstream": "http://127.0.0.1:1",
        "routes": {"s": {"path": "/", "provider": "stripe", "secret": "s"}},
    }
    (tmp_path / "sidecar.yaml").write_text(str(config))
    chance = random.Random(seed)
    model = Model(random.Random(seed))
    replicas = [Replica(load(tmp_path / "sidecar.yaml").store, model) for _ in range(2)]
    # Versions drift upwards, with ties and with stragglers.
    events = [
        (n, f"key{chance.randrange(KEYS)}", n // 10 + chance.randrange(4), chance.random() < 0.7)
        for n in range(EVENTS)
    ]
    arrivals = sorted(
        events + chance.choices(events, k=50), key=lambda event: event[0] + chance.uniform(0, 40)
    )
    stored = {}

    async def poll():
        for replica in replicas:
            await replica.dispatcher.poll()

    for number, key, version, is_snapshot in arrivals:
        replica = chance.choice(replicas)
        body = f"{key} {version} {is_snapshot}".encode()
        new = admission([b"%d" % number], body=body, lane=key, rank=f"{version:03}", skip_stale=is_snapshot)
        if await replica.queue.accept(new) == "stored":
            assert stored.setdefault(number, new.event.id) == new.event.id
            replica.dispatcher.wake(replica.queue, "app")
        await asyncio.sleep(chance.random() * 0.004)
        if chance.random() < 0.02:
            await replica.crash()
            await poll()

    async def finished():
        await poll()
        counts = (await replicas[0].queue.stats()).counts
        return not any(counts[state] for state in ACTIVE)

    await until(finished, 60)
    listed = {state: await replicas[0].queue.scan(state, limit=1000) for state in STATES}
    for replica in replicas:
        await replica.dispatcher.close()
        await replica.store.close()

    assert model.violations == []
    assert Counter(each.id for found in listed.values() for each in found) == Counter(stored.values())
    assert len(stored) == EVENTS
    assert {state for state, found in listed.items() if found} - {"dead"} == {"delivered", "skipped"}
    delivered = {each.id for each in listed["delivered"]}
    assert delivered <= {id for taken in model.taken.values() for id, *_ in taken}
    for taken in model.taken.values():
        highest = -1
        # An attempt whose result was lost can end as dead, and then sets no watermark.
        for _, version, is_snapshot, stale in (each for each in taken if each[0] in delivered):
            assert stale == (version < highest)
            assert not (stale and is_snapshot)
            highest = max(highest, version)
    for skipped in listed["skipped"]:
        assert skipped.skip_stale
        assert any(version > int(skipped.rank) for _, version, *_ in model.taken[skipped.lane])
