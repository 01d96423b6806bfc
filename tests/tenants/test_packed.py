import pytest
from hypothesis import given
from hypothesis import strategies as st

from sidecar.tenants import packed
from sidecar.tenants.packed import PackedKeys

NAMES = ["a", "ab", "abc", "b", "ba", "c"]
steps = st.lists(
    st.tuples(st.sampled_from(NAMES), st.none() | st.binary(min_size=1, max_size=9)), max_size=40
)


@pytest.mark.parametrize(("most_bytes", "may_forget"), [(10_000, False), (150, True)])
@given(steps=steps)
def test_it_gives_a_name_its_latest_keys_and_never_anothers(most_bytes, may_forget, steps):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(packed, "_CHAINS", 2)
        keys, expected = PackedKeys(most_bytes), {}
        for name, sealed in steps:
            expected[name] = sealed
            if sealed:
                keys.put(name, sealed)
            else:
                keys.drop(name)

            assert keys.get(name) == sealed
            for other in NAMES:
                assert (found := keys.get(other)) == expected.get(other) or (may_forget and found is None)


def test_any_text_can_be_asked_for():
    keys = PackedKeys(1000)
    keys.put("acme", b"keys")

    assert [keys.get(name) for name in ("", "acme\ud800", "acmek", "é" * 9000)] == [None] * 4


def test_loading_pushes_nothing_out():
    keys = PackedKeys(1000)
    keys.put("t99", b"in use")

    for number in range(100):
        keys.offer(f"t{number}", b"keys")

    assert [keys.get(name) for name in ("t0", "t98", "t99")] == [b"keys", None, b"in use"]
