"""Which equation is delivered: the criterion, the front and soundness."""
