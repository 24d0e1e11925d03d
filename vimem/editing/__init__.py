"""Between vimem and an editing program: the user's own cuts, timelines, and shots as files."""
