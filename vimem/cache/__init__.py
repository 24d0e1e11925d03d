"""Results on disk, found by a clip's content and by the code and settings that computed them."""

from vimem.cache.keys import key_of
from vimem.cache.store import Arrays, Cache, Entry

__all__ = ["Arrays", "Cache", "Entry", "key_of"]
