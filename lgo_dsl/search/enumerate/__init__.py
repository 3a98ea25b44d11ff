"""`search = enumerate`: every tree to a fixed depth, with no fitted number."""
