"""One module for each model: its options, its fit, its capabilities and its stored fields."""
