import pytest

from komorebi_lite import cli


def test_what_is_unsupported_is_one_message_with_no_traceback(tmp_path, capsys):
    script = tmp_path / "host.py"
    script.write_text("import komorebi as km\nraise km.Unsupported('no such thing')\n")
    with pytest.raises(SystemExit, match="^Unsupported: no such thing$"):
        cli.run(script, [])
    assert not capsys.readouterr().err
