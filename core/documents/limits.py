"""How much one file may hold and cost. The limit on its size is in `reading`."""

MAX_PAGES = 10_000
MAX_UNPACKED_BYTES = 500 * 2**20
MAX_CHARACTERS = 50_000_000
MAX_MEMORY_BYTES = 2 * 2**30
MAX_SECONDS = 120

MAX_WRITTEN_CHARACTERS = 5_000_000
MAX_WRITTEN_CELLS = 500_000
MAX_WRITING_SECONDS = 60
MAX_NESTING = 9  # Word and PowerPoint have this many list levels.
MAX_PAGE_COLUMNS = 12
MAX_SLIDES = 300
