"""A benchmark of the web site: its size, its chats and its pages."""
