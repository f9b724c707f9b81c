"""Prompts as an operator."""
