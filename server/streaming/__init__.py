"""From a world to each client's messages: tracks, interest and map chunks. Nothing here has a socket."""
