"""What both viewers draw with, and that needs no window: the shaders, the tiers and the tuning."""
