"""Speech recognition with weighted lexicons, weight tuning and region classification."""
