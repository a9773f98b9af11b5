"""Where models run, and the limiter, budget and prices that stand before them."""
