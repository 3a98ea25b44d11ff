"""The trainable trees of Gupta (arXiv 2604.23256): `search = gradient`."""
