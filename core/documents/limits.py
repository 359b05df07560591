"""How much one file may hold and cost. The limit on its size is in `reading`."""

MAX_PAGES = 10_000
MAX_UNPACKED_BYTES = 500 * 2**20
MAX_CHARACTERS = 50_000_000
MAX_MEMORY_BYTES = 2 * 2**30
MAX_SECONDS = 120
