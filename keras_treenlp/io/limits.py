"""How large a file and its parts may be. Each limit lies far above real data."""

import gzip
import zipfile
from pathlib import Path
from typing import IO

from keras_treenlp.errors import InputError

MAX_LINE_LENGTH = 10_000_000
MAX_JSON_LINE_LENGTH = 1_000_000_000  # `json.dump` writes all rows on one line.
MAX_NODES = 1_000_000
TOO_MANY_NODES = f"the tree has more than {MAX_NODES:,} nodes, which is the limit. Split it."

# Text packs to a third or a tenth. Only a file that repeats itself endlessly gets near this.
_MAX_RATIO = 200
_ALWAYS_ALLOWED, _NEVER_ALLOWED = 64 << 20, 64 << 30
_BLOCK = 4 << 20


def unpacked_limit(packed: int) -> int:
    return min(max(_MAX_RATIO * packed, _ALWAYS_ALLOWED), _NEVER_ALLOWED)


def check_unpacked(source: object, packed: int, unpacked: int) -> None:
    if unpacked > unpacked_limit(packed):
        raise InputError(
            f"{source} unpacks to more than {unpacked_limit(packed) >> 20:,} MB, which is the "
            "limit for a packed file of its size. If that is right, unpack it yourself."
        )


def check_archive(path: Path, archive: zipfile.ZipFile) -> None:
    """Python unpacks no more of a member than the zip declares."""
    unpacked = sum(member.file_size for member in archive.infolist())
    check_unpacked(path, path.stat().st_size, unpacked)


def check_gzip_start(source: object, stream: IO[bytes], packed: int) -> None:
    """A gzip does not tell its size, so this unpacks ahead for as long as it swells too fast."""
    with gzip.open(stream) as unpacking:
        while unpacking.read(_BLOCK) and unpacking.tell() > _MAX_RATIO // 10 * stream.tell():
            check_unpacked(source, packed, unpacking.tell())
