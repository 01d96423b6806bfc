"""What the pages tell a user to type is typed here."""

import asyncio
import json
import os
import re
import shlex
import sqlite3
import subprocess
import sys

import click
import pytest
import yaml
from standardwebhooks import Webhook

from harness.ports import free_port
from sidecar.cli.main import main
from sidecar.config import load
from tests.docs.pages import PAGES, ROOT, blocks
from tests.support import stripe_events


def configurations():
    for page in PAGES:
        for number, text in enumerate(blocks(page, "yaml")):
            keys = set(yaml.safe_load(text)) if "{{" not in text else set()
            if keys & {"routes", "outbound"}:
                yield pytest.param(text, id=f"{page.name}-{number}")


@pytest.mark.parametrize("text", list(configurations()))
def test_a_configuration_example_is_valid(text, tmp_path):
    (tmp_path / "sidecar.yaml").write_text(text)

    settings = load(tmp_path / "sidecar.yaml", {"upstream": "http://127.0.0.1:3000"}, secrets=False)

    assert settings.routes or settings.outbound


def commands():
    for page in PAGES:
        lines = [line for text in blocks(page, "sh") for line in text.replace("\\\n", " ").splitlines()]
        lines += re.findall(r"`(sidecar [^`]+)`", page.read_text())
        for line in dict.fromkeys(lines):
            if found := re.match(r"(?:sidecar|scripts/run) ([a-z-][^|>&]*)", line):
                yield pytest.param(
                    shlex.split(found[1], comments=True), id=f"{page.name}: {found[1][:50].strip()}"
                )


@pytest.mark.parametrize("words", list(commands()))
def test_a_command_exists_with_its_options(words):
    command = main
    while isinstance(command, click.Group) and words and not words[0].startswith("-"):
        command = command.commands[words.pop(0)]

    known = {name for each in command.params for name in (*each.opts, *each.secondary_opts)} | {"--help"}

    assert {option for word in words for option in re.findall(r"^\[?(--?[a-z][a-z-]*)", word)} <= known


def test_the_reference_lists_every_command():
    listed = re.findall(r"`([a-z ]+)`", (ROOT / "docs/reference/commands.md").read_text())
    groups = {name: each.commands for name, each in main.commands.items() if isinstance(each, click.Group)}
    nested = {f"{group} {name}" for group, names in groups.items() for name in names}

    assert nested | (main.commands.keys() - groups.keys()) <= set(listed)


@pytest.mark.parametrize("page", ["README.md", "docs/start.md"])
@pytest.mark.slow
async def test_the_first_commands_get_an_event_to_an_application(page, app, tmp_path):
    init, export, serve, send, listing = (
        shlex.split(line.replace("http://127.0.0.1:3000", app.url), comments=True)
        for line in blocks(page, "sh")[1].splitlines()
    )
    name, _, secret = export[1].partition("=")
    ports = {name: f"127.0.0.1:{free_port()}" for name in ("SIDECAR_LISTEN", "SIDECAR_ADMIN_LISTEN")}
    options = {"cwd": tmp_path, "env": os.environ | ports | {name: secret}}

    async def run(words):
        command = [sys.executable, "-m", "sidecar", *words[1:]]
        return await asyncio.to_thread(subprocess.check_output, command, text=True, **options)

    await run(init)
    gateway = subprocess.Popen(
        [sys.executable, "-m", "sidecar", *serve[1:-1]], stderr=subprocess.PIPE, **options
    )
    try:
        assert json.loads(await asyncio.to_thread(gateway.stderr.readline))["event"] == "listening"
        assert "accepted" in await run(send)
        [received] = await app.wait_for(1)
        assert stripe_events.check(received, secret).id in await run(listing)
    finally:
        gateway.kill()
        gateway.communicate()


@pytest.mark.slow
async def test_the_page_on_sending_gets_a_message_to_a_customer(start_gateway, app):
    [config] = map(yaml.safe_load, blocks("docs/send.md", "yaml"))
    config["outbound"] |= {"allow": ["127.0.0.1"], "allow_http": True}
    secrets = {"OUTBOUND_TOKEN": "t" * 32, "OUTBOUND_KEY": "k" * 32}
    gateway = await start_gateway(env=secrets, **config)
    script = "".join(blocks("docs/send.md", "sh")).replace("https://hooks.example.com", app.url)
    script = script.replace("http://127.0.0.1:8481", gateway.admin_url)
    script = script.replace("curl ", "curl --noproxy '*' --fail --write-out '\\n' ")

    output = await asyncio.to_thread(
        subprocess.check_output, ["bash", "-ec", script], env=os.environ | secrets, text=True
    )

    endpoint, message, listing, *_, rotated = map(json.loads, filter(None, output.splitlines()))
    assert message["id"] in json.dumps(listing) and rotated["secret"] != endpoint["secret"]
    [received] = await app.wait_for(1)
    assert Webhook(endpoint["secret"]).verify(received.body, received.headers)["data"] == {"id": "in_1"}


@pytest.mark.slow
async def test_a_tenant_is_added_and_customers_are_erased_as_the_pages_say(start_gateway, app):
    [config] = (yaml.safe_load(text) for text in blocks("docs/receive.md", "yaml") if "{tenant}" in text)
    config["routes"]["stripe"] = stripe_events.route()
    gateway = await start_gateway(env={"SIDECAR_KEY": "k" * 32}, outbound={"token": "t" * 32}, **config)
    customer = "cus_9s6XKzkNRiz8i3"
    message = {"type": "paid", "tenant": "globex", "data": {"customer": customer}}
    await gateway.admin("POST", "/v1/messages", headers={"Authorization": "Bearer " + "t" * 32}, json=message)
    await gateway.stripe(customer=customer)

    async def type_in(page, word):
        outputs = []
        for line in (line for text in blocks(page, "sh") if word in text for line in text.splitlines()):
            words = shlex.split(line, comments=True)[1:] + ["--yes"] * ("erase" in line)
            done = await gateway.command(*words, input="whsec_acme")
            assert done.returncode == 0, done.stderr
            outputs.append(done.stdout)
        return "".join(outputs)

    await type_in("docs/receive.md", "tenants set")
    await gateway.settled()
    [received] = (each for each in app.received if each.headers.get("Sidecar-Tenant") == "acme")
    assert received.target == "/webhooks/stripe/acme" and stripe_events.check(received, "whsec_acme")
    assert (await type_in("docs/operate.md", "events erase")).count("Erased 1 event") == 3


def test_the_recipe_for_exactly_once_effects_adds_one_row():
    create, insert = blocks("docs/receive.md", "sql")
    database = sqlite3.connect(":memory:")
    database.execute(create)

    assert [database.execute(insert, {"sidecar_id": id}).rowcount for id in "aab"] == [1, 0, 1]
