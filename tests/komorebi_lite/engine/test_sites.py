"""Quoting the learner's code."""

from komorebi_lite.engine.sites import quote

KERNEL = """\
core.noc_async_read_page(
    page, source, core.get_write_ptr(IN)
)
core.run([&](const km_command_t& command) {
    first();
    second();
    third();
"""


def test_a_call_over_a_few_lines_is_quoted_whole_and_a_long_body_is_not(tmp_path):
    file = tmp_path / "kernel.py"
    file.write_text(KERNEL)
    call = "core.noc_async_read_page(page, source, core.get_write_ptr(IN))"
    assert quote((str(file), 1)) == f"kernel.py, line 1:  {call}"
    assert quote((str(file), 4)).endswith("command) {")
