"""A zip as a `Folder`. Nothing is ever unpacked onto the disk."""

import re
import stat
import zipfile
import zlib
from functools import partial
from typing import IO

from autograder import limits
from autograder.lms.tree import File, Folder, Item, Link, Unreadable

_ENCRYPTED, _UTF8_NAME = 0x1, 0x800  # bits of a member's flags
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, OSError, ValueError)


def open_zip(name: str, stream: IO[bytes]) -> Folder:
    try:
        archive = zipfile.ZipFile(stream)
    except _DAMAGE as error:
        raise Unreadable("is damaged, or is not a zip") from error
    _check(archive.infolist())
    top: list[Item] = []
    listings: dict[tuple[str, int], list[Item]] = {}
    for member in archive.infolist():
        _insert(archive, member, top, listings)
    return Folder(name, top.copy)


def _check(members: list[zipfile.ZipInfo]) -> None:
    if len(members) > limits.CLASS_FILES:
        raise Unreadable(f"holds more than {limits.CLASS_FILES:,} files")
    if sum(member.file_size for member in members) > limits.CLASS_BYTES:
        raise Unreadable(f"unpacks to more than {limits.CLASS_BYTES // limits.GB} GB")
    if any(member.flag_bits & _ENCRYPTED for member in members):
        raise Unreadable("is protected by a password")
    # zipfile cannot bound what the rarer methods produce, so a few bytes could fill the memory.
    if {member.compress_type for member in members} - {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}:
        raise Unreadable("is compressed with a method other than the usual Deflate")


def _insert(
    archive: zipfile.ZipFile,
    member: zipfile.ZipInfo,
    listing: list[Item],
    listings: dict[tuple[str, int], list[Item]],
) -> None:
    """Add a member to the tree. `listings` finds each folder's list by its name and parent."""
    *folders, name = _parts(member)
    for folder in folders:
        key = (folder, id(listing))
        if key not in listings:
            listings[key] = []
            listing.append(Folder(folder, listings[key].copy))
        listing = listings[key]
    if stat.S_ISLNK(member.external_attr >> 16) and name:
        listing.append(Link(name))
    elif name:
        listing.append(File(name, member.file_size, partial(_read, archive, member)))


def _parts(member: zipfile.ZipInfo) -> list[str]:
    """The names along a member's path. The last is empty if the member is a folder."""
    path = _decoded_name(member).replace("\\", "/")
    *folders, name = parts = path.split("/")
    if ".." in parts or re.match(r"/.|[A-Za-z]:/", path):
        raise Unreadable(f"has an entry that points outside it, {path[:80]!r}")
    if len(folders) > limits.FOLDER_DEPTH:
        raise Unreadable(f"has folders nested more than {limits.FOLDER_DEPTH} deep")
    return [*(folder for folder in folders if folder not in ("", ".")), name]


def _decoded_name(member: zipfile.ZipInfo) -> str:
    if member.flag_bits & _UTF8_NAME:
        return member.filename
    try:  # macOS writes UTF-8 without setting the flag
        return member.filename.encode("cp437").decode()
    except UnicodeError:
        return member.filename


def _read(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    try:
        with archive.open(member) as file:
            return file.read(member.file_size + 1)  # bounded, since the stated size may be a lie
    except _DAMAGE as error:
        raise Unreadable("is damaged") from error
