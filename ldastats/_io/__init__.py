"""Users' data files, and the records that ldastats stores."""
