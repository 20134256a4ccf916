"""Extension points, and the scheduling and binding cycles that run them."""
