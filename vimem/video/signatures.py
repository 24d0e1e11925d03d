"""Recognise videos and images by their first bytes."""

import re
from pathlib import Path

_IMAGE_FORMATS = {
    "JPEG": rb"\xff\xd8\xff",
    "PNG": rb"\x89PNG\r\n\x1a\n",
    "WEBP": rb"RIFF....WEBP",
    "AVIF": rb"....ftyp(avi[fs]|m[is]f1.{4,32}avi[fs])",
    "HEIF": rb"....ftyp(hei[cxms]|mif[12])",
    "JXL": rb"\xff\x0a|\0\0\0\x0cJXL ",
}
_OTHER_MEDIA = (
    rb"GIF8[79]a",
    rb"II[*+]\0|MM\0[*+]",  # TIFF, and most camera raw
    rb"BM....\0\0\0\0",
    rb"8BPS\0",  # Photoshop
    rb"\0\0\0\x0cjP  |\xff\x4f\xff\x51",  # JPEG 2000
    rb"....ftyp(?!M4[ABP] )|\0...(moov|mdat|wide)",  # MP4 and QuickTime, but for the brands of sound
    rb"\x1a\x45\xdf\xa3",  # Matroska and WebM
    rb"RIFF....AVI ",
    rb"(?=.*\0)((G.{187}){5}|(....G.{187}){5})",  # the packets of a transport stream
    rb"\0\0\x01[\xb3\xba]",  # MPEG-1 and MPEG-2
    rb"\0?\0\0\x01([\x27\x47\x67]|\x09.\0\0|[\x40\x46]\x01)",  # bare H.264 and HEVC
    rb"\x30\x26\xb2\x75\x8e\x66\xcf\x11",  # ASF
    rb"\x06\x0e\x2b\x34\x02\x05\x01\x01",  # MXF
    rb"OggS.*\x80theora",
    rb"FLV\x01|DKIF\0|YUV4MPEG2 |\.RMF\0",
)


def image_format(path: Path) -> str | None:
    """The file's format, if it is one of the usual ones for photographs."""
    header = _header(path)
    return next((name for name, start in _IMAGE_FORMATS.items() if re.match(start, header, re.DOTALL)), None)


def starts_as_media(path: Path) -> bool:
    return bool(re.match(b"|".join((*_IMAGE_FORMATS.values(), *_OTHER_MEDIA)), _header(path), re.DOTALL))


def _header(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(1024)
