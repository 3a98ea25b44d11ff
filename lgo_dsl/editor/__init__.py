"""The language server: what the checker knows, as an editor asks for it."""
