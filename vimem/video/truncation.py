"""Tell from a container's structure that a file was cut short. FFmpeg mostly just stops where the bytes do."""

import re
from pathlib import Path
from uuid import UUID

import av

from vimem.video.timeline import MAX_DURATION_S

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
            return int.from_bytes(_asf_properties(path)[24:32], "little") > size
        case "mpegts":  # the last two packets begin with a sync byte; Blu-ray's have a time code before it
            return not any(
                _tail(path, 2 * spacing)[start::spacing] == b"GG" for spacing, start in ((188, 0), (192, 4), (204, 0))
            )
        case "flv":  # a tag has an 11-byte header that holds its data's size, and is followed by its whole size
            tag_bytes = int.from_bytes(_tail(path, 4))
            return all(  # some writers leave the header out of that
                int.from_bytes(bytes_at(path, max(0, size - 15 - data_bytes), 4)[1:]) != data_bytes or not data_bytes
                for data_bytes in (tag_bytes - 11, tag_bytes)
            )
        case "ogg":  # a flag marks the last page, and its header lists the sizes of its parts
            page = _tail(path, _LARGEST_OGG_PAGE_BYTES).rpartition(b"OggS")[2]
            return len(page) < 23 or not page[1] & 4 or len(page) < 23 + page[22] + sum(page[23 : 23 + page[22]])
        case "gif":  # a frame ends with a zero, and the trailer after the last one is often missing or padded
            return not re.search(rb"\0(;|$)", _tail(path, 64))
    return False


def declared_length_s(path: Path, stream: av.VideoStream) -> float:
    """How long the file says that its video is, or 0. Where bytes are missing, FFmpeg estimates some formats' anew."""
    length_s = 0.0
    match stream.container.format.name.split(",")[0]:
        case "avi":
            length_s = stream.frames * float(stream.time_base or 0)
        case "asf":  # in units of 100 ns, and including a preroll in ms
            properties = _asf_properties(path)
            length_s = int.from_bytes(properties[48:56], "little") / 1e7
            length_s -= int.from_bytes(properties[64:72], "little") / 1e3
        case "mov" | "mxf" | "ivf":
            length_s = (stream.duration or 0) * float(stream.time_base or 0)
        case "matroska" | "flv":  # these state when the video ends, and it may begin late
            if (end := stream.container.duration) and stream.duration is None:  # type: ignore[attr-defined]
                length_s = end / av.time_base - (stream.start_time or 0) * float(stream.time_base or 0)
    return length_s if length_s <= MAX_DURATION_S else 0.0  # a placeholder, which a recorder never came to fill in


def bytes_at(path: Path, offset: int, count: int) -> bytes:
    with path.open("rb") as file:
        file.seek(offset)
        return file.read(count)


def _asf_properties(path: Path) -> bytes:
    return bytes_at(path, 0, 4096).partition(_ASF_FILE_PROPERTIES)[2]


def _tail(path: Path, count: int) -> bytes:
    return bytes_at(path, max(0, path.stat().st_size - count), count)
