import json
from pathlib import Path

from tests.running import scripted


def save(name, text):
    """As many editors do: by replacing the file."""
    Path("draft").write_text(text)
    Path("draft").replace(name)


def answer(process):
    return json.loads(process.stdout.readline())


def test_each_save_is_answered_by_the_same_worker(launch, specs):
    process = launch("check", "--watch", "--json", *specs("fine"))
    first = answer(process)
    save("0.lyp", "var x\nF(x) = (")
    assert any("0.lyp:2:8: error" in line for line in process.stderr)
    Path("0.lyp").write_text(scripted.spec("fine", "x^4"))
    assert answer(process)["notes"][:2] == [first["notes"][0], "x^4"]


def test_a_save_abandons_a_long_check(launch, specs):
    process = launch("check", "--watch", "--json", *specs("announce hang"))
    scripted.eventually(Path("0.pid").exists)
    save("0.lyp", scripted.spec("refuted"))
    assert answer(process)["verdict"] == "refuted"


def test_data_files_are_watched_even_when_missing(launch, specs):
    specs()
    save("0.lyp", scripted.spec("fine") + 'random a ~ rows("data.csv")\nf(x) = x^2 + a')
    process = launch("check", "--watch", "--json", "0.lyp")
    assert any("Watching" in line for line in process.stderr)
    for rows in ("1\n2\n", "1\n2\n3\n"):
        save("data.csv", rows)
        assert answer(process)["verdict"] == "proved"
