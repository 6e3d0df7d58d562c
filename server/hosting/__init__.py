"""The running server: its loop, its socket and its sessions."""
