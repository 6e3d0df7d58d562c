"""The wire protocol, the client library, bots and the viewer. Nothing here simulates."""
