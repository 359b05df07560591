"""One module for each page: its view of the stored state, and the actions of its forms."""
