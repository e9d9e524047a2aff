"""The project's plugin for asv, which asv.conf.json names. It changes no measurement and no comparison."""

from . import local, site

__all__ = ["setup", "site"]  # asv finds the site's publisher among the classes that have been defined


def setup() -> None:
    """asv calls this before each command."""
    local.name_machine_by_cpu()
    local.preview_on_loopback()
