"""One module for each format, with a `read(content, transcript)`."""
