"""Runs a world with no sockets: scripted commands, bots and traces."""
