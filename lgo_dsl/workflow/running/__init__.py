"""From rows to the outcomes of searches: tasks, workers and checkpoints."""
