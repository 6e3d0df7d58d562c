"""What goes over the wire. docs/protocol.md describes the same for other languages."""
