"""A student's JupyterLab in a browser, for the tests and for the README's picture."""

import json
import os
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager, suppress

KERNEL_IS_READY = """name => {
    const session = window.jupyterapp?.shell.currentWidget?.sessionContext;
    return session?.path === name && session.isReady && session.kernelDisplayStatus === "idle";
}"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def await_server(server, url):
    for _ in range(600):
        assert server.poll() is None, "the server has ended"
        with suppress(OSError):
            return urllib.request.urlopen(url).close()
        time.sleep(0.2)
    raise TimeoutError(url)


@contextmanager
def jupyter_lab(browser, place):
    """A function that opens a notebook in the JupyterLab that `komorebi-course start` serves."""
    port = free_port()
    settings = place / "settings/@jupyterlab/notebook-extension/tracker.jupyterlab-settings"
    settings.parent.mkdir(parents=True)
    # Otherwise the cells that are off screen are not in the page.
    settings.write_text('{"windowingMode": "none"}')
    offline = {"news_url": None, "check_for_updates_class": "jupyterlab.NeverCheckForUpdate"}
    config = {"LabApp": {"open_browser": False, "expose_app_in_browser": True, **offline}}
    (place / "jupyter_server_config.json").write_text(json.dumps(config))
    environment = {
        "JUPYTER_PORT": str(port),
        "JUPYTER_TOKEN": "test",
        "JUPYTER_CONFIG_DIR": str(place),
        "JUPYTERLAB_SETTINGS_DIR": str(place / "settings"),
        "JUPYTERLAB_WORKSPACES_DIR": str(place / "workspaces"),
    }
    command = [sys.executable, "-c", "from course.cli import app; app()", "start", "lessons"]
    server = subprocess.Popen(command, cwd=place, env=os.environ | environment)
    page = browser.new_page(viewport={"width": 1300, "height": 1000})
    page.set_default_timeout(120_000)
    errors = []
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))

    def open_notebook(name):
        page.goto(f"http://127.0.0.1:{port}/lab/tree/{name}.ipynb?token=test&reset")
        page.wait_for_function(KERNEL_IS_READY, arg=f"{name}.ipynb")
        errors.clear()
        return page, errors

    try:
        await_server(server, f"http://127.0.0.1:{port}/api")
        yield open_notebook
    finally:
        page.screenshot(path=place / "last.png")
        page.close()
        server.terminate()
        server.wait()


def command(page, name):
    page.evaluate("name => { window.jupyterapp.commands.execute(name) }", name)


def cell_with(page, text):
    return page.locator(".jp-CodeCell", has=page.locator(".jp-InputArea", has_text=text))
