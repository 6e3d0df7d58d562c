"""The viewer: a pyglet client that draws what a server confirms."""
