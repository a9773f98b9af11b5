"""The output folder, Seatlab's tables, and the way from them to a dataset. Nothing here imports oTree."""
