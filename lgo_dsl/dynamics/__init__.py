"""Differential equations from trajectories. It knows nothing of specs, and loads Diffrax late.

The rows are smoothed (`smoothing`), each rate is posed in the weak form (`weak`), sums of `terms`
are searched there (`subsets`), and the best systems are refitted on the trajectories by multiple
shooting (`shooting`, over `flow`), where one is chosen (`choosing`).
"""
