"""Tell from a container's structure that a file was cut short. FFmpeg mostly just stops where the bytes do."""

from pathlib import Path
from uuid import UUID

import av

_ASF_FILE_PROPERTIES = UUID("8cabdca1-a947-11cf-8ee4-00c00c205365").bytes_le
_LARGEST_OGG_PAGE_BYTES = 65_307


def ends_early(path: Path, stream: av.VideoStream) -> bool:
    size = path.stat().st_size
    match stream.container.format.name.split(",")[0]:
        case "mov":
            return any(entry.pos + entry.size > size for entry in stream.index_entries)
        case "avi":  # a chain of RIFF chunks; a writer that could not seek back leaves their sizes all ones
            end = 0
            while (header := bytes_at(path, end, 8)).startswith(b"RIFF") and header[4:] != b"\xff" * 4:
                end += 8 + int.from_bytes(header[4:], "little")
            return end > size
        case "asf":  # the file's size follows the object's own size and the file's id
            properties = bytes_at(path, 0, 4096).partition(_ASF_FILE_PROPERTIES)[2]
            return int.from_bytes(properties[24:32], "little") > size
        case "mpegts":
            return all(size % packet_bytes for packet_bytes in (188, 192, 204))
        case "ogg":  # a flag marks the last page, and its header lists the sizes of its parts
            page = _tail(path, _LARGEST_OGG_PAGE_BYTES).rpartition(b"OggS")[2]
            return len(page) < 23 or not page[1] & 4 or len(page) < 23 + page[22] + sum(page[23 : 23 + page[22]])
        case "gif":
            return b"\x00;" not in _tail(path, 64)
    return False


def bytes_at(path: Path, offset: int, count: int) -> bytes:
    with path.open("rb") as file:
        file.seek(offset)
        return file.read(count)


def _tail(path: Path, count: int) -> bytes:
    return bytes_at(path, max(0, path.stat().st_size - count), count)
