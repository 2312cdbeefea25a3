"""The cases, in the order of the table. Each yields its rows as it measures them."""

from collections.abc import Callable, Iterator

from runner.bench import Bench
from runner.row import Row

from cases import (
    bulk,
    chain,
    device,
    extremes,
    launcher,
    ordinary,
    peers,
    programs,
    python,
    receiver,
    sharing,
    small,
    stalls,
    startup,
    tcp,
    transforms,
)

CASES: dict[str, Callable[[Bench], Iterator[Row]]] = {
    "link": bulk.link,
    "transforms": transforms.transforms,
    "malloc": ordinary.malloc,
    "frames": bulk.frames,
    "rows": bulk.rows,
    "tcp": tcp.tcp,
    "new-process": startup.new_process,
    **chain.SPECTROMETERS,
    "frames-db": bulk.frames_in_db,
    "stream": chain.stream,
    "receiver": receiver.receiver,
    "kernels": chain.kernels,
    "load-stages": chain.load_stages,
    "crowd": small.crowd,
    "small-chains": small.chains,
    "lone-chains": small.lone_chains,
    "small": small.small,
    "beside-bulk": stalls.beside_bulk,
    "beside-newcomer": stalls.beside_newcomer,
    "beside-extremes": extremes.beside_extremes,
    "images": sharing.images,
    "volumes": sharing.volumes,
    "shares": sharing.shares,
    "idle": sharing.idle,
    "peers": peers.peers,
    "sweep": peers.sweep,
    "relion": programs.relion,
    "bart": programs.bart,
    "python-call": python.call,
    "python-rfft2": python.rfft2,
    "python-welch": python.welch,
    "python-loops": python.loops,
    "launcher": launcher.unchanged,
    "device-loops": device.short_loops,
    "device-long-loops": device.long_loops,
    "device-arithmetic": device.arithmetic,
    "beside-loop": device.beside_loop,
}
# With Bench.short, these keep only their main rows.
SHORT_CASES = ("small", "crowd", "small-chains", "malloc", "tcp", "transforms")
