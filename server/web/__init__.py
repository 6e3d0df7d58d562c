"""A gateway's web address: the page, the protocol over WebSocket, and the map and the models as glTF."""
