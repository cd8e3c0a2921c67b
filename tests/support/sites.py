"""Two network namespaces, with a slow link between them. It needs no netem in the kernel."""

import ctypes
import fcntl
import os
import select
import struct
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

TUNSETIFF, IFF_TUN, IFF_NO_PI, CLONE_NEWNET = 0x400454CA, 0x1, 0x1000, 0x40000000


def open_tunnel(namespace):
    """Moves the calling thread into the namespace."""
    with open(f"/run/netns/{namespace}") as handle:
        assert ctypes.CDLL(None).setns(handle.fileno(), CLONE_NEWNET) == 0
    tunnel = os.open("/dev/net/tun", os.O_RDWR)
    fcntl.ioctl(tunnel, TUNSETIFF, struct.pack("16sH22x", b"slow", IFF_TUN | IFF_NO_PI))
    return tunnel


def relay(source, target, seconds, stopped):
    while not stopped.is_set():
        if select.select([source], [], [], 0.05)[0]:
            packet = os.read(source, 65536)
            time.sleep(seconds)
            os.write(target, packet)


@contextmanager
def two_sites(round_trip_seconds):
    """Yields {namespace: its address}."""
    sites = {f"rankwise-{os.getpid()}-{number}": f"10.77.0.{number}" for number in (1, 2)}
    with ExitStack() as cleanup:
        tunnels = []
        for name, address in sites.items():
            subprocess.run(["ip", "netns", "add", name], check=True)
            cleanup.callback(subprocess.run, ["ip", "netns", "delete", name])
            with ThreadPoolExecutor(1) as thread:
                tunnels.append(thread.submit(open_tunnel, name).result())
            cleanup.callback(os.close, tunnels[-1])
            script = f"link set lo up\nlink set slow up\naddress add {address}/24 dev slow\n"
            subprocess.run(["ip", "-n", name, "-batch", "-"], input=script, text=True, check=True)
        stopped = threading.Event()
        for ends in (tunnels, tunnels[::-1]):
            link = threading.Thread(target=relay, args=(*ends, round_trip_seconds / 2, stopped))
            link.start()
            cleanup.callback(link.join)
        cleanup.callback(stopped.set)
        yield sites
