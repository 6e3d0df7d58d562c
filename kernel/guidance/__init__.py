"""Takes agents where a game has sent them: to places, after or away from others, and into vehicles."""
