"""What a relay has in the place of a world process. It hands another server's frames to a gateway."""
