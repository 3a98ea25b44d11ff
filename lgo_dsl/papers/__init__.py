"""The two published methods, as their papers give them."""
