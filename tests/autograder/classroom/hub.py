"""A real JupyterHub on localhost, whose users are real Unix users.

Their accounts, /home and /srv exist only in a mount namespace, so the machine is not changed.
"""

import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import psutil

from tests.autograder.classroom.kit import PROGRAMS, lay_out
from tests.course.lab import await_server, free_port
from tests.places import ROOT

USERS = {"teacher": 61000, "ann": 61001, "bob": 61002}
PASSWORD = "only for this test"
_CONFIG = """
c.JupyterHub.bind_url = "http://127.0.0.1:{}"
c.JupyterHub.hub_bind_url = "http://127.0.0.1:{}"
c.ConfigurableHTTPProxy.api_url = "http://127.0.0.1:{}"
c.JupyterHub.authenticator_class = "dummy"
c.DummyAuthenticator.password = {!r}
c.Authenticator.allowed_users = {!r}
c.Spawner.cmd = [{!r}, "-m", "jupyterhub.singleuser"]
c.Spawner.args = ["--LabApp.expose_app_in_browser=True"]
c.Spawner.env_keep = ["PATH", "JUPYTER_CONFIG_PATH"]
c.Spawner.http_timeout = 120
"""


class Machine:
    def __init__(self, place):
        self.place = place
        accounts = [f"{it}:x:{n}:{n}::/home/{it}:/bin/bash\n" for it, n in USERS.items()]
        quiet = '{"fetchNews": "false"}'
        notices = "@jupyterlab/apputils-extension/notification.jupyterlab-settings"
        lay_out(place, {"passwd": "".join(["root:x:0:0::/root:/bin/bash\n", *accounts])})
        (place / "srv/hub").mkdir(parents=True)
        for user, number in USERS.items():
            home = lay_out(place / "home" / user, {f".jupyter/lab/user-settings/{notices}": quiet})
            for path in [home, *home.rglob("*")]:
                os.chown(path, number, number)
        self._enter = ["bwrap", "--dev-bind", "/", "/", "--cap-add", "ALL", "--die-with-parent"]
        for inside in ("/home", "/srv", "/etc/passwd"):
            self._enter += ["--bind", str(place / Path(inside).name), inside]
        self._enter += _python_for_everyone()
        self._environment = {
            "PATH": f"{PROGRAMS}:{os.environ['PATH']}",
            "JUPYTER_CONFIG_PATH": "/srv/etc/jupyter",
            # Debian's proxy finds its modules here, whoever built the machine's Node.
            "NODE_PATH": "/usr/share/nodejs",
        }

    def shell(self, user, script, fails=False):
        number = str(USERS.get(user, 0))
        become = ["setpriv", "--reuid", number, "--regid", number, "--clear-groups"]
        done = subprocess.run(
            [*self._enter, "--chdir", "/srv", *become, "bash", "-ec", script],
            env=self._environment | {"HOME": f"/home/{user}"},
            capture_output=True,
            text=True,
        )
        assert bool(done.returncode) == fails, done.stdout + done.stderr
        return done.stdout + done.stderr

    @contextmanager
    def hub(self):
        ports = [free_port() for _ in range(3)]
        config = _CONFIG.format(*ports, PASSWORD, set(USERS), sys.executable)
        lay_out(self.place, {"srv/hub/jupyterhub_config.py": config})
        command = [*self._enter, "--chdir", "/srv/hub", sys.executable, "-m", "jupyterhub"]
        with subprocess.Popen(command, env=self._environment | {"HOME": "/srv/hub"}) as hub:
            try:
                await_server(hub, f"http://127.0.0.1:{ports[0]}/hub/api")
                yield f"http://127.0.0.1:{ports[0]}"
            finally:
                started = psutil.Process(hub.pid).children(recursive=True)
                for process in started:
                    process.kill()
                hub.kill()


def _python_for_everyone():
    """This Python, or the checkout, may lie under a folder that only its owner can enter."""
    libraries = (it for it in sys.path if it.endswith("-packages"))
    needed = sorted(map(Path, {sys.base_prefix, sys.prefix, ROOT, *libraries}))
    above = sorted({folder for place in needed for folder in place.parents})
    closed = [it for it in above if not it.stat().st_mode & 1 or it.parent == Path("/home")]
    words = [word for it in closed for word in ("--perms", "755", "--tmpfs", str(it))]
    words += [word for it in above for word in ("--perms", "755", "--dir", str(it))]
    return words + [word for it in needed for word in ("--ro-bind", str(it), str(it))]
