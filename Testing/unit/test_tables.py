import pytest

from LiverRandomWalkLib import InputError
from LiverRandomWalkLib.io.tables import encode_table, read_table

COLUMNS = {"path": ("scan",), "weight": ("weight kg", "weight lb")}
KG = {"kg": 1, "lb": 0.45359237}


def rows_of(tmp_path, content):
    (tmp_path / "t.csv").write_bytes(content)
    return read_table(tmp_path / "t.csv", COLUMNS)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        "path,weight\nsub/Müller é.nii,70.5\n",
        "Cohort 2027;;\r\n;;\r\n PATH ;Weight (kg);\r\n\r\nsub\\Müller é.nii;70,5;\r\n;;\r\n",
        'sep=;\nWeight;Path\n"70,5 kg";"sub/Müller é.nii"',
        "scan\tWeight (lb)\rsub/Müller é.nii\t155.426\r",
        'scan,path,weight,remark\nfirst,sub/Müller é.nii,70.5,"two\nlines"\n',
    ],
)
def test_tables_as_spreadsheets_save_them(tmp_path, text, encoding):
    (row,) = rows_of(tmp_path, text.encode(encoding))
    assert row.path("path") == tmp_path / "sub" / "Müller é.nii"
    assert row.number("weight", KG) == pytest.approx(70.5, abs=0.001)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"path,weight\na,70,5", "Line 2"),
        (b"name\na", "no header"),
        (b"PK\3\4\x14\0\6\0\x08\0\x81\x9d", "no header"),
        (b"path,Path\na,b", "more than one"),
        (b'path,remark\na,"big one\nb,x\n', "Line 2 .* quote"),
        (b'path,remark\na,"big one\nb,5"\nc,x\n', "Line 2 .* quote"),
        (b'path\na\n"b\nc\n', "Line 3 .* quote"),
    ],
)
def test_ambiguous_tables_name_the_cause(tmp_path, content, cause):
    with pytest.raises(InputError, match=cause):
        rows_of(tmp_path, content)


def test_text_stays_text_and_numbers_stay_numbers():
    lines = encode_table(("@a", "b", "c"), [{"@a": "=1+1", "b": -0.5, "c": "-3"}]).decode().splitlines()
    assert lines == ["'@a,b,c", "'=1+1,-0.5,-3"]
