"""The records that ldastats stores. `docs/formats.md` lists their fields."""
