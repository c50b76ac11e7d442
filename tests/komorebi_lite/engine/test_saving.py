import resource
from pathlib import Path

import pytest

import komorebi_lite as km
from komorebi_lite.cpp import CppKernel


def save_trace(path):
    def writer(core):
        for _ in core.commands():
            core.spin(10)

    with km.Session() as session:
        run = session.load(km.Program("p", {"writer": writer}))
        km.views.save_chrome_trace(run.wait(run.submit(0, group=(0, 1))), path)


@pytest.mark.parametrize(
    "save",
    [
        CppKernel(b"// a kernel\n" * 9, Path("a.cpp")).save,
        lambda path: km.views.matrices({"a": [[1, 2]]}).save(path),
        save_trace,
    ],
)
def test_a_save_that_runs_out_of_room_leaves_the_old_file(tmp_path, save):
    file = tmp_path / "mine.svg"
    save(file)
    old, limits = file.read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (20, limits[1]))
    try:
        with pytest.raises(OSError, match="mine"):
            save(file)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert {it.name: it.read_bytes() for it in tmp_path.iterdir()} == {"mine.svg": old}
