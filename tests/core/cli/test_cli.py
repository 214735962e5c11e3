import json
import signal
import subprocess
import sys
import time

import pytest

import galscale


def summary(folder):
    return json.loads((folder / "summary.json").read_text())


def test_from_mock_to_report(cli, tmp_path):
    assert "500 mock galaxies" in cli("mock", "relation", "--n", 500, "--out", "m.ecsv").stdout
    (tmp_path / "fit.toml").write_text(cli("init", "relation").stdout)
    done = cli("run", "relation", "fit.toml", "--catalog", "m.ecsv", "--seed", 2, "--no-report")
    assert done.returncode == 0
    assert done.stdout.startswith("MOCK")
    assert "uniform(" in done.stdout
    in_python = galscale.fit(tmp_path / "m.ecsv", seed=2, progress=False)
    assert summary(tmp_path / "runs/relation") == in_python.summary
    assert cli("report", "runs/relation").returncode == 0
    assert (tmp_path / "runs/relation/report.html").exists()


def test_help_imports_nothing_heavy():
    code = (
        "import sys; from galscale.cli.app import build_app, load_registry;"
        "build_app(load_registry());"
        "print(sorted({'numpy', 'pydantic', 'rich'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


ROWS = [f"{11 + i / 10},0.1,{2 + i % 3 / 10},0.02" for i in range(8)]


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (ROWS, ["--y", "yy"], "no column 'yy'. Did you mean 'y'?"),
        ([], [], "no rows"),
        ([*ROWS, "12,-0.1,2,0.02"], [], "row 9: x_err is -0.1"),
        (ROWS[:2], [], "too few rows"),
        (["11" + row[4:] for row in ROWS], [], "x is constant"),
        (ROWS, ["--out", "table.csv/run"], "Cannot write to table.csv/run"),
        (ROWS, ["--set", "pivit=1"], "Did you mean 'pivot'"),
    ],
)
def test_bad_input_gets_one_message(cli, tmp_path, rows, options, message):
    (tmp_path / "table.csv").write_text("\n".join(["x,x_err,y,y_err", *rows]))
    done = cli("fit", "table.csv", *options)
    assert (done.returncode, done.stdout) == (2, "")
    assert len(done.stderr.splitlines()) == 1
    assert message in done.stderr
    assert not (tmp_path / "runs").exists()


def test_no_convergence_is_marked_and_exits_3(cli, mock_file, tmp_path):
    done = cli("fit", mock_file, "--set", "max_calls=1000", "--out", "run")
    assert done.returncode == 3
    assert "NOT CONVERGED" in done.stdout
    assert "NOT CONVERGED" in (tmp_path / "run/report.html").read_text()
    assert summary(tmp_path / "run")["fits"]["relation"]["converged"] is False


@pytest.mark.slow
@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_run_resumes_to_the_same_numbers(cli, program, tmp_path, how):
    galscale.mock("relation", n=1000, out=tmp_path / "mock.nc")
    words = ["fit", "mock.nc", "--sampler", "emcee", "--set", "ess=1000", "--no-report"]
    with subprocess.Popen([program, *words, "--out", "run"], cwd=tmp_path) as running:
        while not list(tmp_path.glob("run/.galscale/work/[!.]*.npz")):
            assert running.poll() is None
            time.sleep(0.02)
        running.send_signal(how)
    assert running.returncode == (130 if how == signal.SIGINT else -how)
    assert "--resume" in cli(*words, "--out", "run").stderr
    assert "seed changed from 0 to 1" in cli(*words, "--out", "run", "--resume", "--seed", 1).stderr
    assert cli(*words, "--out", "run", "--resume").returncode == 0
    assert cli(*words, "--out", "unbroken").returncode == 0
    assert summary(tmp_path / "run") == summary(tmp_path / "unbroken")
