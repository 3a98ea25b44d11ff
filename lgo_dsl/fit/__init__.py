"""Fitting the numbers of given expressions: tapes, interpreters, the optimiser, starts and cuts."""
