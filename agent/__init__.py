"""Conversations, the model loop, and the gate that holds every paid call for a person."""
