from types import SimpleNamespace

import pytest

from fosphorpy.cli.main import main


@pytest.fixture
def command(capsys, monkeypatch, tmp_path, command_in_process):
    """Runs the command in this process, which is much quicker, with the test's folder as the current one."""
    monkeypatch.chdir(tmp_path)

    def run(*words):
        status = main([*map(str, words), "--device", "fftw"])
        out, err = capsys.readouterr()
        return SimpleNamespace(status=status, out=out, err=err)

    return run
