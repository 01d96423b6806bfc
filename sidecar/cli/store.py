"""`sidecar store copy`: moves a store, backs it up, and restores it."""

import time
from typing import TYPE_CHECKING

import click

from sidecar.cli.options import with_store

if TYPE_CHECKING:
    from sidecar.config.settings import Settings
    from sidecar.domain.storage import StoreSettings
    from sidecar.store.copy import Copied

PROGRESS_SECONDS = 2.0
_KINDS = ("events", "deliveries", "ids", "versions", "records")


@click.group()
def store() -> None:
    """Move, back up and restore the store."""


@store.command()
@click.option("--to", "to_url", metavar="URL", help="An empty store, such as sqlite:DIR for a backup.")
@click.option("--to-name", metavar="NAME", help="Its name, if that differs.")
@click.option("--from", "from_url", metavar="URL", help="The store to read, such as a backup.")
@click.option("--from-name", metavar="NAME", help="Its name, if that differs.")
@with_store
def copy(
    settings: "Settings", to_url: str | None, to_name: str | None, from_url: str | None, from_name: str | None
) -> None:
    """Copy everything into an empty store of any kind.

    The side that is not given is the configured store. The source may be in use.
    """
    import asyncio

    from sidecar.config.loader import load_store
    from sidecar.store import salvaged
    from sidecar.store.contract import StoreUnavailable

    for url, name, option in ((to_url, to_name, "--to"), (from_url, from_name, "--from")):
        if name is not None and url is None:
            raise click.UsageError(f"{option}-name goes with {option} URL")
        if "://" in (url or "") and not (name or settings.name):
            raise click.UsageError(f"the configuration has no `name`, so give {option}-name")
    if to_url is None and from_url is None:
        raise click.UsageError("give --to URL, or --from URL to fill the configured store")
    source = (
        settings.store if from_url is None else load_store("--from", from_url, from_name or settings.name)
    )
    destination = settings.store if to_url is None else load_store("--to", to_url, to_name or settings.name)
    try:
        with salvaged(source) as (readable, losses):
            if readable != source:
                _warn("the source's file is damaged, so this copies what its other pages hold")
            copied = asyncio.run(_copy(readable, destination, settings, is_restore=from_url is not None))
    except StoreUnavailable as error:
        raise click.ClickException(f"the copy was not made: {error}") from None
    counts = ", ".join(f"{copied.counts[kind]:,} {kind}" for kind in _KINDS)
    click.echo(f"Copied {counts} (such as tenants and endpoints).")
    if to_url and not to_url.startswith("sqlite:"):
        click.echo(
            "A gateway that still runs on the source stores there what this copy lacks. If none does, "
            "put the new `store` and `name` in the configuration. The source is left as it was.",
            err=True,
        )
    for stream, entries in copied.left_in_streams.items():
        _warn(
            f"the {entries:,} entries of stream {stream} stay in the source: let its consumers finish there"
        )
    for loss in losses:
        _warn(loss)
    if losses and not copied.unreadable:
        raise click.ClickException("not everything could be read. The copy has all the rest")
    if copied.unreadable:
        raise click.ClickException(f"{copied.unreadable:,} could not be read. The copy has all the rest")


async def _copy(
    source: "StoreSettings", destination: "StoreSettings", settings: "Settings", *, is_restore: bool
) -> "Copied":
    from contextlib import AsyncExitStack

    from sidecar.audit.entries import Effects
    from sidecar.cli.auditing import current_call, recorder_for
    from sidecar.store import open_store
    from sidecar.store.copy import Copy

    shown_at = -PROGRESS_SECONDS

    def show(copied: "Copied") -> None:
        nonlocal shown_at
        if time.monotonic() - shown_at >= PROGRESS_SECONDS:
            shown_at, counts = time.monotonic(), copied.counts
            click.echo(
                f"So far {counts['ids']:,} ids, and {counts['deliveries']:,} of {copied.expected:,} deliveries",
                err=True,
            )

    async with AsyncExitStack() as cleanup:
        cleanup.push_async_callback((reading := open_store(source)).close)
        cleanup.push_async_callback((writing := open_store(destination)).close)
        streams = {name: route.stream for name, route in settings.routes.items()}
        work = Copy(reading, writing, show, _warn)
        reading.require_existing()
        # Redis has a store under any name, so a mistyped one would pass for an empty store.
        if is_restore and not await reading.queues():
            await reading.require_whole()
            raise click.ClickException("the source holds nothing: check --from and --from-name")
        # A backup is left as it is, and the store that it fills must be empty until then.
        copied = await work.run(streams) if is_restore else None
        async with recorder_for(writing if is_restore else reading).recording(current_call(), Effects()):
            return copied or await work.run(streams)


def _warn(text: str) -> None:
    click.echo(f"Warning: {text}", err=True)
