import click
import pytest
from click.testing import CliRunner

from avf import storage
from avf.errors import SettingError
from avf_pipeline.cli.commands.read_options import FLAGS, read_options
from avf_pipeline.settings.read import ReadSettings
from avf_pipeline.sources.files.find import find_files

DATA = ["_in/x.csv", "day/a.csv", "day/b.json", "day/more/c.csv", "old [2]/d é.csv"]
CLUTTER = ["day/_SUCCESS", "day/.a.csv.crc", "day/_temporary/0/e.csv", "day/~$a.csv"]


@pytest.fixture(params=["folder", "s3"])
def root(request, tmp_path):
    uri = str(tmp_path) if request.param == "folder" else request.getfixturevalue("bucket")
    for name in DATA + CLUTTER:
        storage.write_bytes(storage.join(uri, name), b"x")
    return uri


def test_files_folders_and_globs(root):
    def found(pattern):
        return [file.uri[len(root) + 1 :] for file in find_files(f"{root}/{pattern}")]

    assert found("day") == found("day/") == found("da?") == DATA[1:4]
    assert found("day/*.csv") == found("day/a.csv") == found("day/[ax].csv") == DATA[1:2]
    assert found("day/**/*.csv") == [DATA[1], DATA[3]]
    assert found("_in/*.csv") == DATA[:1]
    assert found("old [2]") == found("old [2]/*.csv") == DATA[4:]
    assert found("night") == found("night/*.csv") == found("day/a") == []


def test_flags_become_settings():
    seen = []
    command = click.command()(read_options(lambda read: seen.append(read)))
    flags = "--no-header --names a,b --delimiter tab --type a=b=text --skip-rows 0 --missing x"
    for line in ("", flags):
        assert CliRunner().invoke(command, line).exit_code == 0
    assert set(FLAGS) == set(ReadSettings.model_fields)
    assert seen == [
        ReadSettings(),
        ReadSettings(
            header=False,
            names=("a", "b"),
            delimiter="\t",
            types={"a=b": "text"},
            skip_rows=0,
            missing=("x",),
        ),
    ]


@pytest.mark.parametrize(
    "flag", ["--encoding x", "--delimiter ab", "--type a", "--format xml", "--date-format dd/mm"]
)
def test_a_wrong_flag_is_named(flag):
    error = CliRunner().invoke(click.command()(read_options(lambda read: None)), flag).exception
    assert isinstance(error, SettingError)
    assert str(error).startswith(flag.split()[0])
