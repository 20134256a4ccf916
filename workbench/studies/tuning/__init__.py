"""What should I set? A search of the real scheduler's settings, confirmed on what the search never saw."""
