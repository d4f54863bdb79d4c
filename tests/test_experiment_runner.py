"""`python -m experiments`, on scripts that do next to nothing."""

from importlib.util import find_spec

import pytest

from experiments import __main__ as runner
from experiments.__main__ import Experiment


def test_every_listed_experiment_exists():
    assert [each.module for each in runner.EXPERIMENTS if not find_spec(f"experiments.{each.module}")] == []


def test_it_skips_what_lacks_data_and_goes_on_past_a_failure(tmp_path, monkeypatch, capfd):
    scripts = tmp_path / "experiments"
    scripts.mkdir()
    (scripts / "__init__.py").touch()
    (scripts / "breaks.py").write_text("raise SystemExit(3)")
    (scripts / "echoes.py").write_text("import os, sys; print(sys.argv[1:], os.environ['BODYPRIOR_DATA'])")
    (tmp_path / "my sets" / "lsp").mkdir(parents=True)
    monkeypatch.chdir(tmp_path)
    listed = [
        Experiment("breaks"),
        Experiment("lacks", ("{data}/lsp", "{rendered}/walks")),
        Experiment("echoes", ("{data}/lsp",), "{data}/lsp"),
    ]
    monkeypatch.setattr(runner, "EXPERIMENTS", listed)
    with pytest.raises(SystemExit, match="1"):
        runner.main(["--data", "my sets", "--out", "figures", "--tiny"])
    printed = capfd.readouterr().out
    assert "['my sets/lsp', '--tiny', '--out', 'figures/echoes'] my sets" in printed
    assert printed.endswith(
        f"breaks: failed\nlacks: skipped, for want of {tmp_path}/out/rendered/walks\nechoes: done\n"
    )
    runner.main(["lac"])
    assert "breaks" not in capfd.readouterr().out
