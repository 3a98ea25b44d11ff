"""One file for each kind of figure. Each gives a `Plot`, or None where it does not apply."""
