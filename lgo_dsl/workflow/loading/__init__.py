"""From a spec and a table to checked rows."""
