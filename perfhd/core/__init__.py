"""What the rankers stand on: their contract, their files, devices and the cache."""
