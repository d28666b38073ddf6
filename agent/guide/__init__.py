"""Repair guides: four specialists, with a person between the research and the writing."""
