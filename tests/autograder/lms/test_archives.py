import io
import random
import stat
import zipfile

import lms_downloads as lms
import pytest
from lms_reading import read_class

from autograder import limits
from autograder.errors import UserError

GOOD = lms.zip_bytes({"a.py": b"x = 1\n" * 50})


def patched(data, offset, value):
    """A zip with a field changed in every entry of its directory."""
    start, *entries = data.split(b"PK\x01\x02")
    changed = [each[: offset - 4] + value + each[offset - 4 + len(value) :] for each in entries]
    return b"PK\x01\x02".join([start, *changed])


BAD = {
    "is damaged": GOOD[:-30],
    "password": patched(GOOD, 8, b"\x01\x00"),
    "Deflate": patched(GOOD, 10, b"\x0c\x00"),
    "more than 20 GB": patched(
        lms.zip_bytes({f"{n}.py": b"" for n in range(6)}), 24, b"\xf0\xff\xff\xff"
    ),
    "outside it, '../a.py'": lms.zip_bytes({"../a.py": b""}),
    "outside it, 'x/../../a.py'": lms.zip_bytes({"x\\..\\..\\a.py": b""}),
    "outside it, '/a.py'": lms.zip_bytes({"/a.py": b""}),
    "outside it, 'C:/a.py'": lms.zip_bytes({"C:\\a.py": b""}),
    "nested more than": lms.zip_bytes({"x/" * 2000 + "a.py": b""}),
}


@pytest.mark.parametrize("cause", BAD)
def test_a_bad_download_is_refused_with_its_cause(tmp_path, cause):
    (tmp_path / "in.zip").write_bytes(BAD[cause])
    with pytest.raises(UserError, match=cause):
        read_class(tmp_path / "in.zip")


@pytest.mark.parametrize("cause", BAD)
def test_a_students_bad_zip_affects_that_student_alone(tmp_path, cause):
    tree = {"a.zip": BAD[cause], "b.zip": GOOD, "c/work.py": b"", "c/more.zip": BAD[cause]}
    a, b, c = read_class(lms.write_zip(tmp_path / "in.zip", tree))[1].values()
    assert cause in a.unreadable
    assert (list(b.files), b.concerns) == (["a.py"], ())
    assert list(c.files) == ["work.py"] and cause in c.concerns[0]


def test_too_many_entries_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "CLASS_FILES", 3)
    many = {f"{n}.py": b"" for n in range(4)}
    with pytest.raises(UserError, match="more than 3 files"):
        read_class(lms.write_zip(tmp_path / "in.zip", many))
    tree = {"a.zip": lms.zip_bytes(many), "b.py": b""}
    assert "more than 3" in read_class(lms.write_folder(tmp_path / "in", tree))[1]["a"].unreadable


def test_zips_are_opened_to_the_stated_depth_and_no_further(tmp_path):
    nested = GOOD
    for _ in range(limits.ARCHIVE_DEPTH - 1):
        nested = lms.zip_bytes({"inner.zip": nested})
    tree = {"a.zip": nested, "b.zip": lms.zip_bytes({"inner.zip": nested})}
    a, b = read_class(lms.write_folder(tmp_path, tree))[1].values()
    assert list(a.files) == ["a.py"]
    assert "nested" in b.unreadable


def test_a_member_that_understates_its_size_is_not_believed(tmp_path):
    (tmp_path / "in.zip").write_bytes(patched(GOOD, 24, b"\x05\x00\x00\x00"))
    assert "damaged" in read_class(tmp_path / "in.zip")[1]["a"].unreadable


def test_no_damage_to_a_download_gives_a_traceback(tmp_path):
    data, rng = lms.zip_bytes({"é.zip": GOOD, "b/b.py": b"y = 2\n" * 50}), random.Random(0)
    outcomes = set()
    for _ in range(500):
        damaged = bytearray(data)
        for _ in range(3):
            damaged[rng.randrange(len(data))] = rng.choice([0, 0xFF, rng.randrange(256)])
        (tmp_path / "in.zip").write_bytes(damaged)
        try:
            submissions = read_class(tmp_path / "in.zip")[1].values()
            outcomes |= {"unreadable" if each.unreadable else "read" for each in submissions}
        except UserError:
            outcomes.add("refused")
    assert outcomes == {"read", "unreadable", "refused"}


@pytest.mark.parametrize("encoding", ["utf-8", "cp437"])
def test_names_are_decoded_without_the_utf8_flag(tmp_path, encoding):
    name = "müller".encode(encoding)
    data = lms.zip_bytes({"#" * len(name) + "\\hw.py": b"x"}).replace(b"#" * len(name), name)
    (tmp_path / "in.zip").write_bytes(data)
    assert read_class(tmp_path / "in.zip")[1]["müller"].files == {"hw.py": b"x"}


@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_members_with_clashing_names_can_all_be_written_to_a_disk(tmp_path):
    stream = io.BytesIO()
    paths = ["a.py", "a.py", "A.py", "a.py/b.py", "c:d?.py", "nul.py", "x" * 300 + ".py"]
    with zipfile.ZipFile(stream, "w") as archive:
        for n, path in enumerate(paths):
            archive.writestr(f"s/{path}", str(n))
        archive.writestr("t.py", "")
    (tmp_path / "in.zip").write_bytes(stream.getvalue())
    files = read_class(tmp_path / "in.zip")[1]["s"].files
    copy = lms.write_folder(tmp_path / "copy", {path.lower(): data for path, data in files.items()})
    written = [path.read_text() for path in copy.rglob("*.py") if path.is_file()]
    assert sorted(written) == list("0123456")


def test_a_link_in_a_zip_is_not_read(tmp_path):
    link = zipfile.ZipInfo("a.py")
    link.external_attr = (stat.S_IFLNK | 0o777) << 16
    submissions = read_class(lms.write_zip(tmp_path / "in.zip", {link: b"b.py", "b.py": b""}))[1]
    assert "link" in submissions["a"].unreadable
    assert submissions["b"].unreadable is None
