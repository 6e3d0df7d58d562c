"""Controlled experiments: A/B comparisons, and the search for interventions that help."""
