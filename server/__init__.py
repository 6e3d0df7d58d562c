"""What hosts a kernel: tick loop, transport, interest, access, saves, map baking, lab and CLI."""
