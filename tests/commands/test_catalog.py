import pytest

from lyapsym import resources


@pytest.fixture(autouse=True)
def catalog(tmp_path, monkeypatch):
    (tmp_path / "bowl.lyp").write_bytes(b'# A comment.\ntitle "A bowl"\nvar x\n')
    (tmp_path / "twins").mkdir()
    (tmp_path / "twins" / "false.lyp").write_text("")
    monkeypatch.setattr(resources, "CATALOG", tmp_path)


def test_the_list_has_names_and_titles(scripted_command):
    assert scripted_command("catalog") == (0, "bowl  A bowl\n", "")


def test_a_spec_is_printed_as_it_is(scripted_command):
    assert scripted_command("catalog", "bowl") == (0, '# A comment.\ntitle "A bowl"\nvar x\n', "")


def test_another_name_gets_a_hint(scripted_command):
    status, _, errors = scripted_command("catalog", "bowel")
    assert status == 2
    assert "did you mean `bowl`?" in errors
    assert scripted_command("catalog", "twins/false")[0] == 2
