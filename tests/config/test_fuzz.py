"""Whatever the file holds, the loader gives settings or a ConfigError."""

import copy
from pathlib import Path

import pytest
import yaml
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from sidecar.config import ConfigError
from sidecar.config import schema as tables

ROOT = Path(__file__).parents[2]
TEXTS = [path.read_bytes() for path in sorted((ROOT / "config").glob("*.yaml"))] + [
    Path(__file__).with_name("faults").joinpath(f"{name}.yaml").read_bytes().partition(b"#> ")[0]
    for name in ("targets", "streams", "route-rules", "redis", "listeners")
]
TREES = [yaml.load(text, yaml.BaseLoader) for text in TEXTS]


def _names(table):
    return {inner for name, key in table.items() for inner in (name, *_names(key.kind.table or {}))}


KEYS = st.sampled_from(
    sorted(_names({**tables.TOP, **tables.ROUTE}) | {"file", "stream", "extends", "signature"})
)
PIECES = [
    *(
        "http://",
        "redis://",
        "redis+sentinel://",
        "sqlite:",
        "stripe",
        "github",
        "body.id",
        "cert.pem",
        "[::1]",
    ),
    *("off", "true", "proxy", "observe", "forward", "5s", "1MiB", "1/s", "0", "9" * 20, "10.0.0.0", "xn--"),
    *(
        "option.",
        "claim.",
        "item.",
        "twilio",
        "discord",
        "${TOKEN}",
        "${UNSET}",
        "${",
        "<<",
        "\0",
        "\u2100",
        "é",
        "a",
        "a" * 300,
        *"/:@?#%[]{}&*!|,. \n\t-'\"\\",
    ),
]
WORDS = st.lists(st.sampled_from(PIECES), max_size=4).map("".join)
VALUES = st.recursive(
    st.none() | st.sampled_from(PIECES) | WORDS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS | WORDS, inner, max_size=3),
    max_leaves=4,
)
quick = settings(
    max_examples=200, derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)


def _maps(tree):
    return (
        [tree, *(inner for value in tree.values() for inner in _maps(value))]
        if isinstance(tree, dict)
        else []
    )


def _assert_clean(loaded, content, secrets):
    try:
        result = loaded(content, secrets=secrets)
    except ConfigError as error:
        assert 0 < len(error.faults) == len(str(error).splitlines())
    else:
        assert result.listen.host and result.limits.connections > 0
        assert all(
            route.targets or route.stream or route.mode == "observe" for route in result.routes.values()
        )


@quick
@given(data=st.data(), secrets=st.booleans())
@pytest.mark.slow
def test_any_value_under_any_key(data, secrets, loaded):
    tree = copy.deepcopy(data.draw(st.sampled_from(TREES)))
    for _ in range(data.draw(st.integers(1, 3))):
        place = data.draw(st.sampled_from(_maps(tree)))
        place[data.draw(KEYS | st.sampled_from([*place, "a"]))] = data.draw(VALUES)
    _assert_clean(loaded, yaml.safe_dump(tree), secrets)


@quick
@given(data=st.data(), secrets=st.booleans())
@pytest.mark.slow
def test_any_edit_to_the_bytes(data, secrets, loaded):
    text = data.draw(st.sampled_from(TEXTS))
    start = data.draw(st.integers(0, len(text)))
    insert = data.draw(WORDS.map(str.encode) | st.binary(max_size=3))
    _assert_clean(loaded, text[:start] + insert + text[start + data.draw(st.integers(0, 12)) :], secrets)
