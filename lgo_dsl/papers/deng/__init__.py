"""The search of Deng et al. (arXiv 2510.05178), as published: `protocol = paper`."""
