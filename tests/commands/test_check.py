import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from lyapsym import __version__
from tests.running import scripted


@pytest.mark.parametrize(
    ("scripts", "status"),
    [
        (["fine"], 0),
        (["unknown", "fine"], 3),
        (["unknown", "refuted"], 1),
        (["refuted", "bad", "unknown"], 2),
        (["contradiction"], 2),
        (["complete raise"], 3),
    ],
)
def test_the_gravest_outcome_sets_the_status(scripted_command, specs, scripts, status):
    assert scripted_command("check", *specs(*scripts), "--json")[0] == status


def test_json_lines_keep_the_order_of_the_files(scripted_command, specs):
    _, output, errors = scripted_command("check", *specs("slow", "bad", "refuted"), "--json")
    lines = [json.loads(line) for line in output.splitlines()]
    assert [(line["source"], line["verdict"]) for line in lines] == [
        ("0.lyp", "proved"),
        ("1.lyp", "error"),
        ("2.lyp", "refuted"),
    ]
    assert errors.startswith("1.lyp:2:8: error:")


def test_several_files_end_in_a_summary(scripted_command, specs):
    output = scripted_command("check", *specs("fine", "bad", "refuted"))[1]
    assert output.count("Summary") == 1
    assert output.endswith("3 files: 1 proved, 1 refuted, 1 error.\n")


def test_options_may_stand_between_files(scripted_command, specs):
    first, second = specs("fine", "fine")
    assert scripted_command("check", first, "--json", second)[1].count("\n") == 2


def test_options_reach_the_analysis(scripted_command, specs):
    output = scripted_command("check", *specs("fine"), "--json", "--set", "T = 9", "--target", "1e-3")[1]
    assert json.loads(output)["notes"][2] == "1/1000 ['T'] None"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--set", "T"], "NAME=VALUE"),
        (["--set", "T=1", "--set", "T=2"], "two values"),
        (["--timeout", "0"], "timeout"),
        (["--target", "-1"], "target"),
        (["--json", "--emit-spec"], "not allowed"),
        (["-o", "0.lyp", "--emit-spec"], "also uses"),
        (["--certificate", "./0.lyp"], "also uses"),
        (["-o", "a.json", "--certificate", "a.json"], "also uses"),
        (["-o", "other.lyp"], "only --emit-spec"),
        (["-o", "."], "folder"),
        (["-o", "nowhere/a.tex"], "does not exist"),
        (["0.lyp", "--certificate", "a.json"], "one file"),
    ],
)
def test_bad_options_are_named_and_change_nothing(scripted_command, specs, options, message):
    status, output, errors = scripted_command("check", *specs("fine"), *options)
    assert (status, output) == (2, "")
    assert message in errors
    assert (os.listdir(), Path("0.lyp").read_text()) == (["0.lyp"], scripted.spec("fine"))


def test_output_may_not_replace_the_spec_or_its_data_under_another_name(scripted_command, specs):
    specs()
    Path("data.csv").write_text("1\n2\n")
    Path("spec.lyp").write_text(scripted.spec("fine") + 'random a ~ rows("data.csv")\nf(x) = x^2 + a')
    os.link("spec.lyp", "alias.txt")
    for path in ("alias.txt", "data.csv"):
        status, _, errors = scripted_command("check", "spec.lyp", "-o", path)
        assert status == 2
        assert "also uses" in errors
    assert Path("data.csv").read_text() == "1\n2\n"


@pytest.mark.parametrize(
    ("name", "opening"),
    [("a.tex", "\\documentclass"), ("a.html", "<!doctype"), ("a.md", "# refuted"), ("a.json", "{"), ("a", "refuted")],
)
def test_the_suffix_chooses_the_format(scripted_command, specs, name, opening):
    assert scripted_command("check", *specs("refuted"), "-o", name) == (1, "", "0.lyp: refuted: objective\n")
    assert Path(name).read_text(encoding="utf-8").startswith(opening)


@pytest.mark.parametrize("script", ["bad", "contradiction", "complete raise"])
def test_a_failed_run_keeps_existing_files(scripted_command, specs, script):
    files = specs(script)
    for name in ("a.tex", "a.json"):
        Path(name).write_text("earlier")
    assert scripted_command("check", *files, "-o", "a.tex", "--certificate", "a.json")[0] in (2, 3)
    assert [Path(name).read_text() for name in ("a.tex", "a.json")] == ["earlier"] * 2
    assert len(os.listdir()) == 3


def test_emit_spec_prints_the_spec_alone(scripted_command, specs):
    assert scripted_command("check", *specs("fine"), "--emit-spec") == (0, scripted.spec("fine") + "g(z) = z\n", "")
    assert scripted_command("check", *specs("die"), "--emit-spec")[:2] == (3, "")


def test_a_certificate_goes_from_check_to_verify(scripted_command, specs):
    assert scripted_command("check", *specs("fine"), "--certificate", "a.json")[0] == 0
    status, output, _ = scripted_command("verify", "0.lyp", "a.json", "--json")
    assert (status, json.loads(output)["notes"][2]) == (0, "None [] {'version': 1}")
    status, output, _ = scripted_command("verify", *specs("refuted"), "a.json")
    assert status == 1
    assert "Rejected" in output


@pytest.mark.parametrize(
    "content",
    [None, b"", b"null", b"[]", b'{"a":', b"\xff\xfe\xfd", b"[" * 10**5, b'{"a":' * 800 + b"1" + b"}" * 800],
    ids=["missing", "empty", "null", "list", "cut", "binary", "very deep", "deep"],
)
def test_an_unreadable_certificate_is_bad_input(scripted_command, specs, content):
    files = specs("fine")
    if content is not None:
        Path("a.json").write_bytes(content)
    status, output, errors = scripted_command("verify", *files, "a.json")
    assert (status, output) == (2, "")
    assert errors.startswith("a.json:1:")


@pytest.mark.parametrize(
    ("item", "count", "limit"), [(b" ", 16_000_000, "16 MB"), (b"[],", 800_000, "1,500,000 values")]
)
def test_a_large_certificate_is_refused(scripted_command, specs, item, count, limit):
    files = specs("fine")
    Path("a.json").write_bytes(b'{"a": [' + item * count + b"1]}")
    status, _, errors = scripted_command("verify", *files, "a.json")
    assert status == 2
    assert limit in errors


def test_writing_a_certificate_past_a_limit_is_mentioned(scripted_command, specs, monkeypatch):
    monkeypatch.setattr("lyapsym.running.request._CERTIFICATE_VALUES", 0)
    assert "will refuse" in scripted_command("check", *specs("fine"), "--certificate", "a.json")[2]


@pytest.mark.skipif(sys.platform != "linux", reason="looks at processes through /proc")
@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, -signal.SIGINT), (signal.SIGTERM, 143), (9, -9)])
def test_a_signal_leaves_no_process_and_no_file(launch, specs, number, status):
    files = specs("announce hang")
    process = launch("check", *files, "-o", "a.tex", preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    scripted.eventually(lambda: Path("0.pid").exists() and Path("0.pid").read_text())
    process.send_signal(number)
    assert (process.communicate(), process.returncode) == (("", ""), status)
    scripted.eventually(lambda: not scripted.is_running(int(Path("0.pid").read_text())))
    assert sorted(os.listdir()) == ["0.lyp", "0.pid"]


def test_a_closed_pipe_ends_the_run_quietly(launch, specs):
    process = launch("check", *specs("fine", "hang"))
    process.stdout.close()
    assert (process.stderr.read(), process.wait()) == ("", 141)


@pytest.mark.skipif(os.name != "posix", reason="closes descriptors before the start")
def test_a_closed_stream_is_no_internal_error(launch, specs):
    def closing(descriptor, *argv):
        process = launch(*argv, preexec_fn=lambda: os.close(descriptor))
        return *process.communicate(), process.returncode

    fine, bad = specs("fine", "bad")
    for argv in (["check", fine], ["catalog"]):
        assert closing(1, *argv) == ("", "lyapsym: error: standard output is closed\n", 2)
    assert closing(1, "check", fine, "-o", "a.json") == ("", "", 0)
    assert json.loads(Path("a.json").read_text())["verdict"] == "proved"
    assert closing(2, "check", bad) == ("", "", 2)


@pytest.mark.skipif(os.name != "posix", reason="needs /dev/stdout")
@pytest.mark.parametrize(
    "options", [["--json", "-o", "/dev/stdout"], ["--json", "-o", "/dev/fd/1"], ["--certificate", "/dev/stdout"]]
)
def test_output_to_a_stream_keeps_what_the_stream_holds(launch, specs, options):
    files = specs("fine")
    Path("log").write_text("earlier\n")
    with open("log", "a") as log:
        assert launch("check", *files, *options, stdout=log).wait() == 0
    first, *_, last = Path("log").read_text(encoding="utf-8").splitlines()
    assert first == "earlier"
    assert json.loads(last).keys() & {"verdict", "version"}


@pytest.mark.parametrize("argv", [("check", "-o"), ("check", "--certificate"), ("simulate", "--plot")])
def test_a_read_only_file_is_kept(scripted_command, specs, argv):
    files = specs("fine")
    if argv[0] == "simulate":
        pytest.importorskip("matplotlib")
    Path("a.svg").write_text("earlier")
    Path("a.svg").chmod(0o444)
    status, _, errors = scripted_command(*argv, "a.svg", *files)
    assert (status, Path("a.svg").read_text()) == (2, "earlier")
    assert "read-only" in errors


def test_a_crash_shows_a_traceback_only_on_request(launch, specs, monkeypatch):
    monkeypatch.delenv("LYAPSYM_DEBUG", raising=False)
    assert "Traceback" not in "".join(launch("check", *specs("raise")).communicate())
    monkeypatch.setenv("LYAPSYM_DEBUG", "1")
    assert "Traceback" in launch("check", *specs("raise")).communicate()[1]


def test_a_stream_that_is_not_utf8_gets_ascii(launch, specs):
    process = launch("check", *specs("fine 漢"), env=os.environ | {"PYTHONIOENCODING": "ascii"})
    output, errors = process.communicate()
    assert (process.returncode, errors) == (0, "")
    assert "F >= 0" in output


@pytest.mark.parametrize(
    ("argv", "unwanted"),
    [(["--version"], {"lark", "dataclasses"}), (["check", "0.lyp", "--json"], set())],
)
def test_the_top_process_imports_nothing_heavy(specs, argv, unwanted):
    specs("bad")
    script = "import sys; from lyapsym.cli import run; run(sys.argv[1:]); print(*sys.modules)"
    output = subprocess.run([sys.executable, "-c", script, *argv], capture_output=True, text=True).stdout
    assert "lyapsym.cli" in output
    assert not set(output.split()) & {"sympy", "flint", "rich", "numpy", *unwanted}


def test_help_and_version(scripted_command):
    assert scripted_command("--version") == (0, f"lyapsym {__version__}\n", "")
    for argv in (["--help"], ["check", "--help"], ["verify", "--help"], ["catalog", "--help"]):
        status, output, _ = scripted_command(*argv)
        assert status == 0
        assert "example" in output
