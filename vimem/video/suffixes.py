"""The suffixes of the files that are taken from a folder."""


def _suffixes(names: str) -> frozenset[str]:
    return frozenset(f".{name}" for name in names.split())


# A label may leave these out of a clip's name.
VIDEO_SUFFIXES = _suffixes(
    "3g2 3gp apng asf avi divx dv f4v flv gif m2t m2ts m4v mkv mov mp4 mpe mpeg mpg mts mxf ogv qt ts vob webm wmv y4m"
)
IMAGE_SUFFIXES = _suffixes("avif bmp heic heif hif jfif jpe jpeg jpg jxl png tif tiff webp")
MEDIA_SUFFIXES = VIDEO_SUFFIXES | IMAGE_SUFFIXES

CAMERA_RAW_SUFFIXES = _suffixes(
    "3fr ari arw cr2 cr3 crw dcr dng erf fff gpr iiq k25 kdc mef mos mrw nef nrw orf pef raf rw2 rwl sr2 srf srw x3f"
)
UNREAD_IMAGE_SUFFIXES = _suffixes("bpg cin dcm dpx emf exr fits flif hdp hdr icns jxr kra ora svg svgz wdp wmf xcf")

# Prediction gives these a row too. Most lie beside a clip of the same name, as its source or its proxy, so a label
# means one only if it spells out the suffix.
OTHER_MEDIA_SUFFIXES = (
    CAMERA_RAW_SUFFIXES
    | UNREAD_IMAGE_SUFFIXES
    | _suffixes("dds dib ico j2c j2k jp2 jpf jpx mpo pbm pcx pgm pnm ppm psb psd qoi sgi tga")
    | _suffixes("264 265 266 av1 avc avifs h261 h263 h264 h265 h266 heics hevc ivf m1v m2v mjpeg mjpg obu vvc yuv")
    | _suffixes("amv bik braw cine crm dav dvr-ms gxf insv lrf lrv mj2 nut ogm r3d rm rmvb swf tod vro wtv")
)

# Not clips, though they start as a video or an image does.
SOUND_AND_SIDECAR_SUFFIXES = _suffixes("3ga aac aax m4a m4b m4p m4r mka mks mp3 oga opus thm weba wma")
