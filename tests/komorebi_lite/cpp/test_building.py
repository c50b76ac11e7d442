"""The cache, the files that a kernel may be made of, and life without the extra."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import komorebi_lite as km
from komorebi_lite.cpp import compiler

WRITER = """#include "komorebi/device/km_worker.hpp"
#include "../shared/value.h"
void kernel_main() {
    km::Writer core;  // Grüße
    core.run([&](const km_command_t&) { core.result(kValue + EXTRA); return true; });
}
"""


@pytest.fixture
def result(tmp_path, monkeypatch):
    """Run a writer whose result is a header's constant plus a define, with a cache of its own."""
    monkeypatch.setenv("KOMOREBI_CACHE", str(tmp_path / "cache"))

    def run(value=1, extra=0, place="project", save=lambda text: text.encode()):
        kernel, header = tmp_path / place / "k/writer.cpp", tmp_path / place / "shared/value.h"
        for path, text in [(kernel, WRITER), (header, f"constexpr uint32_t kValue = {value};")]:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(save(text))
        with km.Session() as session:
            loaded = session.load(km.Program("test", {"writer": kernel}, defines={"EXTRA": extra}))
            return loaded.wait(loaded.submit(1, (0, 1), result=True)).result

    return run


def test_an_edited_header_or_define_is_never_served_from_the_cache(result):
    assert [result(1), result(2), result(2, extra=5), result(1)] == [1, 2, 7, 1]


def test_the_same_text_in_another_folder_is_not_compiled_again(result, monkeypatch):
    result(3)
    monkeypatch.setattr(compiler, "run_tool", lambda *_: pytest.fail("compiled again"))
    assert result(3, place="a copy, née (old)") == 3


def test_builds_of_one_kernel_at_once_leave_one_whole_entry(result, tmp_path):
    with ThreadPoolExecutor() as pool:
        assert set(pool.map(lambda n: result(4, place=str(n)), range(4))) == {4}
    assert [entry.suffix for entry in (tmp_path / "cache").iterdir()] == [".json"]


def test_a_cache_that_cannot_be_written_is_done_without(result, tmp_path):
    (tmp_path / "cache").write_text("a file, where the folder should be")
    assert result(5) == 5


def test_a_damaged_entry_is_built_again(result, tmp_path):
    result(6)
    (entry,) = (tmp_path / "cache").iterdir()
    entry.write_bytes(entry.read_bytes()[:100])
    assert result(6) == 6


def test_files_saved_on_windows_compile(result):
    assert result(7, save=lambda text: text.replace("\n", "\r\n").encode("utf-8-sig")) == 7


def test_a_message_quotes_the_file_as_it_is_now(load):
    for name in ("first_slip", "second_longer_slip"):
        with pytest.raises(km.ProgramError, match=f"line 6:  {name};"):
            load(reader=f"{name};")


@pytest.mark.slow
def test_without_the_extra_a_cpp_kernel_gives_the_line_to_install(folder):
    script = (
        "import sys; sys.modules.update(dict.fromkeys(['ziglang', 'unicorn', 'elftools']));"
        "import komorebi_lite as km; km.Session().load(km.Program('test', sys.argv[1]))"
    )
    said = subprocess.run([sys.executable, "-c", script, folder()], capture_output=True, text=True)
    assert said.stderr.endswith('pip install ".[cpp]"\n')
