"""The numerical core: arrays in, frozen dataclasses out, and no labels."""
