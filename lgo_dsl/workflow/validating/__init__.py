"""A frozen equation on new rows."""
