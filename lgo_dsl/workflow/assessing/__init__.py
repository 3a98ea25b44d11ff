"""From outcomes to a result: equations, their evidence, and baselines."""
