"""Compresses files and makes archives, with Python's own modules and the zstd program."""

import bz2
import gzip
import io
import lzma
import subprocess
import tarfile
import zipfile


def zstd(data, *options):
    return subprocess.run(["zstd", "-1", "-qc", *options], input=data, capture_output=True, check=True).stdout


COMPRESS = {
    "gz": lambda data: gzip.compress(data, 1),
    "zst": zstd,
    "xz": lambda data: lzma.compress(data, preset=0),
    "bz2": lambda data: bz2.compress(data, 1),
}
COMPRESSION_NAMES = {"gz": "gzip", "zst": "zstd", "xz": "xz", "bz2": "bzip2"}


def files_of(folder, prefix=""):
    return {f"{prefix}{p.relative_to(folder)}": p.read_bytes() for p in sorted(folder.rglob("*")) if p.is_file()}


def entry(name, **fields):
    info = tarfile.TarInfo(name)
    for field, value in fields.items():
        setattr(info, field, value)
    return info


def tar(files, *entries, form=tarfile.PAX_FORMAT):
    """`files` maps names to content, and `entries` follow them."""
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w", format=form) as archive:
        for name, content in files.items():
            data = content.encode() if isinstance(content, str) else content
            archive.addfile(entry(name, size=len(data)), io.BytesIO(data))
        for info in entries:
            archive.addfile(info)
    return out.getvalue()


def zipped(files, method=zipfile.ZIP_DEFLATED):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", method, compresslevel=1) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return out.getvalue()


def packed(suffix, files):
    """An archive of the kind that a suffix such as zip, tar or tar.zst names."""
    kind, _, compression = suffix.partition(".")
    data = zipped(files) if kind == "zip" else tar(files)
    return COMPRESS[compression](data) if compression else data
