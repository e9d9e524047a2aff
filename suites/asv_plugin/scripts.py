"""Give asv's site local copies of the scripts that it would load from CDNs."""

import re
import shutil
import subprocess
from pathlib import Path

from asv.console import log

_PACKAGES = (
    "jquery@3.3.1",
    "flot@0.8.3",
    "flot-orderbars@1.0.0",
    "stupid-table-plugin@1.1.3",
    "blueimp-md5@2.19.0",
    "bootstrap@3.1.1",
)
# By the name of the file that the site asks a CDN for.
_COPIES = {
    "jquery-3.3.1.min.js": "jquery/dist/jquery.min.js",
    **{
        f"jquery.flot{part}.min.js": f"flot/jquery.flot{part}.js" for part in ("", ".time", ".selection", ".categories")
    },
    "jquery.flot.orderBars.js": "flot-orderbars/js/jquery.flot.orderBars.js",
    "stupidtable.min.js": "stupid-table-plugin/stupidtable.min.js",
    "md5.min.js": "blueimp-md5/js/md5.min.js",
    "bootstrap.min.js": "bootstrap/dist/js/bootstrap.min.js",
    "bootstrap.min.css": "bootstrap/dist/css/bootstrap.min.css",
}


def localize(site: Path, store: Path) -> None:
    """`store` keeps the npm packages, so only the first call needs a network."""
    modules = store / "node_modules"
    try:
        if not all((modules / copy).exists() for copy in _COPIES.values()):
            options = ["--ignore-scripts", "--no-package-lock", "--no-audit", "--fetch-retries=0", f"--prefix={store}"]
            subprocess.run([shutil.which("npm") or "npm", "install", *options, *_PACKAGES], check=True, timeout=120)
    except (OSError, subprocess.SubprocessError) as error:
        log.warning(f"npm could not install the site's scripts ({error}), so it loads them from CDNs.")
        return
    page = (site / "index.html").read_text("utf-8")
    (site / "vendor").mkdir(exist_ok=True)
    for name, copy in _COPIES.items():
        shutil.copyfile(modules / copy, site / "vendor" / name)
        page = re.sub(rf'"https://[^"]*/{re.escape(name)}" integrity="[^"]*"', f'"vendor/{name}"', page)
    (site / "index.html").write_text(page, "utf-8")
