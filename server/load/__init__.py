"""A load test: a real server in its own process, and many players on loopback."""
