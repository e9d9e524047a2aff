"""Keep the host's name out of the results, and the site off the network."""

import os
import re
from http.server import ThreadingHTTPServer
from typing import Any

from asv import util
from asv.commands import preview
from asv.machine import Machine, MachineCollection
from llvmlite.binding import get_host_cpu_name


def machine_name() -> str:
    """Virtual machines call several generations just "AMD EPYC", and a cost can differ by 40% between two of them."""
    return re.sub(r"\W+", "-", f"{util.get_cpu_info()} {get_host_cpu_name()} {os.cpu_count()} cores".lower())


def name_machine_by_cpu() -> None:
    """So machines of one kind share a series, and asv asks no questions. The user's own list of machines is left be."""
    MachineCollection.get_machine_file_path = staticmethod(lambda: os.path.abspath(".asv/machines.json"))
    Machine.hardcoded_machine_name = name = machine_name()
    MachineCollection.save(name, {"machine": name})


def server(handler: Any, port: int = 0) -> tuple[ThreadingHTTPServer, str]:
    try:
        running = ThreadingHTTPServer(("127.0.0.1", port), handler)
    except (OSError, OverflowError) as error:
        raise util.UserError(f"Cannot serve on port {port}: {error}. Port 0 takes any that is free.") from error
    return running, f"http://127.0.0.1:{running.server_port}/"


def preview_on_loopback() -> None:
    """asv's own server prints 127.0.0.1, but listens on every interface."""
    preview.create_httpd = server
