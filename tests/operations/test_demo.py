import asyncio
import json
import os
import re
import signal
import subprocess

import aiohttp
import pytest

from harness.gateway import SIDECAR


@pytest.mark.slow
def test_once_shows_each_case_and_leaves_nothing_behind(tmp_path):
    env = os.environ | {"TMPDIR": str(tmp_path), "SIDECAR_STORE": f"sqlite:{tmp_path / 'real'}"}
    result = subprocess.run(
        [*SIDECAR, "demo", "--once"], cwd=tmp_path, env=env, capture_output=True, text=True
    )
    assert (result.returncode, result.stderr) == (0, "")
    for words in ("200 accepted", "200 duplicate", "401 bad_signature", "500, then 200", "dead (rejected)"):
        assert words in result.stdout
    assert list(tmp_path.iterdir()) == []


@pytest.mark.slow
async def test_it_stays_up_and_what_it_prints_works():
    demo = await asyncio.create_subprocess_exec(*SIDECAR, "demo", stdout=subprocess.PIPE)
    try:
        text = (await demo.stdout.readuntil(b"Ctrl-C")).decode()
        console, token, config = re.search(r"(?s)Console +(\S+).*Token +(\S+).*CONFIG=(\S+)", text).groups()
        async with (
            aiohttp.ClientSession(cookie_jar=aiohttp.CookieJar(unsafe=True)) as http,
            http.post(console + "sign-in", data={"token": token}) as response,
        ):
            assert "/webhooks/stripe" in await response.text()
        shown = subprocess.check_output([*SIDECAR, "events", "show", "evt_typo", "--json", "-c", config])
        assert json.loads(shown)["state"] == "dead"
    finally:
        demo.send_signal(signal.SIGINT)
    assert await demo.wait() == 0
