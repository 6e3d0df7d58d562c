"""The mod API and loader, the base content and example mods."""
