"""The site: the chat, the agent's page, and the pages of its managers."""
