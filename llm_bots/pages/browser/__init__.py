"""Pages in a real browser. It has no network and no time of its own: its seat carries everything to it."""
