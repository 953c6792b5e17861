"""Commands that stand in for a device."""

import sys
from typing import Annotated

import typer

from gazerig.cli import options

app = typer.Typer()
_emulate = typer.Typer(no_args_is_help=True, help="Serve an emulated tracker to any program.")
app.add_typer(_emulate, name="emulate", rich_help_panel=options.TRACKERS)


@_emulate.command()
def smi(
    udp: Annotated[bool, typer.Option("--udp", help="Use loopback UDP, not a pseudo-terminal.")] = False,
    port: Annotated[
        int, typer.Option(metavar="N", help="The UDP port; 0 takes a free one. A real tracker has 4444.")
    ] = 0,
    reply_port: Annotated[
        int, typer.Option(metavar="N", help="UDP answers go to the sender and to this port; 0 for none.")
    ] = 5555,
    baud: Annotated[
        int | None, typer.Option(metavar="N", help="By default 115200, or what the rate needs.")
    ] = None,
    device: Annotated[str | None, typer.Option(metavar="PRESET", help="Such as smi-red.")] = None,
    rate: Annotated[float | None, typer.Option(metavar="HZ", help="By default 120, or the preset's.")] = None,
    eyes: Annotated[str, typer.Option(metavar="WHICH", help="both, left or right.")] = "both",
    faults: Annotated[str, typer.Option(metavar="LIST", help="Such as drift,garbage,unplug@40+2.")] = "",
    seconds: Annotated[float | None, typer.Option(metavar="N", help="Stop after this long.")] = None,
    seed: options.Seed = 0,
    screen: options.ScreenPx = None,
    screen_mm: options.ScreenMm = None,
    distance_mm: options.DistanceMm = None,
) -> None:
    """An SMI iView X with a simulated reader in front of it. The first line printed is its port."""
    from gazerig.backends.smi_emulation import emulate_smi

    def announce(name: str) -> None:
        print(name, flush=True)
        address = f"smi+udp://127.0.0.1:{name}" if udp else f"smi:{name}"
        print(f"Serving {address} until Ctrl-C.", file=sys.stderr)

    emulate_smi(
        udp=udp,
        port=port,
        reply_port=reply_port,
        baud=baud,
        device=device,
        rate_hz=rate,
        eyes=eyes,
        seed=seed,
        faults=faults,
        screen=options.geometry(screen, screen_mm, distance_mm),
        seconds=seconds,
        announce=announce,
    )
