import pytest

import komorebi_lite as km

ROLES = {"reader": "Reader", "compute": "Compute", "writer": "Writer"}


@pytest.fixture
def folder(tmp_path):
    """Write three kernels around the bodies given, and give their folder."""

    def write(top="", **bodies):
        for role, kind in ROLES.items():
            ending = "return true;" if role == "writer" else ""
            (tmp_path / f"{role}.cpp").write_text(
                '#include "komorebi/device/km_worker.hpp"\n'
                f"{top if role in bodies else ''}\n"
                f"void kernel_main() {{\nkm::{kind} core;\n"
                "core.run([&](const km_command_t& command) {\n"
                f"{bodies.get(role, '')}\n{ending}\n}});\n}}\n",
                encoding="utf-8",
            )
        return tmp_path

    return write


@pytest.fixture
def load(folder):
    """Load kernels with those bodies, and a buffer 0 of two 64-byte pages."""
    with km.Session() as session:

        def start(top="", options=None, deadline=1.0, **bodies):
            settings = {"buffers": [km.Buffer(0, "uint32", 64, 2)], **(options or {})}
            program = km.Program("test", folder(top, **bodies), **settings)
            return session.load(program, deadline)

        start.session = session
        yield start


@pytest.fixture
def once(load):
    """Run one command on core 0, and give its event."""

    def run(*args, **kernels):
        loaded = load(**kernels)
        return loaded.wait(loaded.submit(1, (0, 1), args, result=True))

    return run
