import asyncio

from sidecar.store.batcher import MOST_GATHERED, Batcher


async def batches_of(count, turns_between):
    """Submits items a few turns of the loop apart, to a store inside the process."""
    batches = []

    async def write(items):
        batches.append(items)
        return items

    batcher, results = Batcher(write, is_remote=False), []
    for number in range(count):
        results.append(batcher.submit(number))
        for _ in range(turns_between):
            await asyncio.sleep(0)
    assert await asyncio.gather(*results) == list(range(count))
    return [len(batch) for batch in batches]


async def test_items_on_each_others_heels_share_a_write():
    assert await batches_of(10, turns_between=2) == [10]


async def test_an_item_waits_only_a_few_turns_for_another():
    assert await batches_of(3, turns_between=8) == [1, 1, 1]


async def test_a_stream_that_never_pauses_is_written_all_the_same():
    assert (await batches_of(3 * MOST_GATHERED, turns_between=1))[0] == MOST_GATHERED
