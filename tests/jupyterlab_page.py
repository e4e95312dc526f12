"""Real JupyterLab in headless Chromium, started by `labkit lab`."""

import os
import shutil
import sys
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from labkit.workers.programs import Program, free_ports, local_get

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
KERNEL = "jupyterapp.shell.currentWidget?.sessionContext?.session?.kernel"


@contextmanager
def chromium_page(**options):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)
        yield browser.new_page(**options)
        browser.close()


@contextmanager
def jupyterlab(workspace, private, *, height=1000):
    """Yields a function that opens a notebook, runs all its cells, and returns the page."""
    (port,), token = free_ports(1), os.urandom(8).hex()
    environment = {
        f"JUPYTER{name}_DIR": str(private / name)
        for name in ("_CONFIG", "_RUNTIME", "LAB_SETTINGS", "LAB_WORKSPACES")
    }
    settings = private / "LAB_SETTINGS/@jupyterlab"
    for path, text in {
        "notebook-extension/tracker": '{"windowingMode": "none"}',
        "apputils-extension/notification": '{"fetchNews": "false", "checkForUpdates": false}',
    }.items():
        (settings / path).parent.mkdir(parents=True, exist_ok=True)
        (settings / f"{path}.jupyterlab-settings").write_text(text)
    options = ["--LabApp.expose_app_in_browser=True", "--LabApp.extension_manager=readonly"]
    command = [
        sys.executable,
        "-m",
        "labkit",
        "lab",
        workspace,
        "--no-browser",
        "--port",
        port,
        "--",
        *options,
    ]
    with (
        Program(
            command, log=private / "lab.log", folder=private, env=environment | {"JUPYTER_TOKEN": token}
        ) as server,
        chromium_page(viewport={"width": 1400, "height": height}) as page,
    ):
        server.wait_until(lambda: local_get(f"http://127.0.0.1:{port}/api"), "JupyterLab")
        page.set_default_timeout(120_000)

        def run_notebook(name):
            page.goto(f"http://127.0.0.1:{port}/lab/tree/notebooks/{name}?token={token}&reset")
            page.wait_for_function(f"window.jupyterapp && {KERNEL}?.status === 'idle'")
            page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells').then(() => 1)")
            return page

        yield run_notebook
