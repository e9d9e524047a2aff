"""`make history`: point asv's published site at local copies of its scripts, and serve it to this machine alone."""

import argparse
import re
import shutil
import subprocess
import sys
from contextlib import suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

PACKAGES = (
    "jquery@3.3.1",
    "flot@0.8.3",
    "flot-orderbars@1.0.0",
    "stupid-table-plugin@1.1.3",
    "blueimp-md5@2.19.0",
    "bootstrap@3.1.1",
)
# By the name of the file that the site asks a CDN for.
COPIES = {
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
        if not all((modules / copy).exists() for copy in COPIES.values()):
            options = [
                "--ignore-scripts",
                "--no-package-lock",
                "--no-audit",
                "--fetch-retries=0",
                "--prefix",
                str(store),
            ]
            subprocess.run([shutil.which("npm") or "npm", "install", *options, *PACKAGES], check=True, timeout=120)
    except (OSError, subprocess.SubprocessError) as error:
        print(f"npm could not install the site's scripts ({error}), so it loads them from CDNs.", file=sys.stderr)
        return
    shutil.copytree(modules, site / "vendor", dirs_exist_ok=True)
    page = (site / "index.html").read_text(encoding="utf-8")
    for name, copy in COPIES.items():
        page = re.sub(rf'"https://[^"]*/{re.escape(name)}" integrity="[^"]*"', f'"vendor/{copy}"', page)
    (site / "index.html").write_text(page, encoding="utf-8")


def caption(site: Path) -> None:
    """Put each benchmark's sentence above its graph. asv has it only in a tooltip."""
    script, title = site / "graphdisplay.js", '$("#title").text(bm_name);'
    sentence = """$("#caption").remove();
        $('<p id="caption" style="position: absolute; left: 270px; top: 65px"/>')
            .text($.asv.main_json.benchmarks[bm_name].code).appendTo("#graph-display");"""
    script.write_text(script.read_text(encoding="utf-8").replace(title, title + sentence), encoding="utf-8")


def server(site: Path, port: int) -> ThreadingHTTPServer:
    """`asv preview` would listen on every interface."""
    return ThreadingHTTPServer(("127.0.0.1", port), partial(SimpleHTTPRequestHandler, directory=site))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, default=8080, help="0 takes any that is free")
    port, site = parser.parse_args().port, Path(".asv/html")
    localize(site, Path(".asv/npm"))
    caption(site)
    try:
        running = server(site, port)
    except OSError as error:
        raise SystemExit(f"cannot serve on port {port}: {error.strerror}. Try: make history PORT=0") from error
    print(f"The history is at http://127.0.0.1:{running.server_port}/ until Ctrl-C.", flush=True)
    with running, suppress(KeyboardInterrupt):
        running.serve_forever()


if __name__ == "__main__":
    main()
