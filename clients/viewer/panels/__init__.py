"""Text and controls, on Dear ImGui."""
