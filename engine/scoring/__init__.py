"""Ability estimates."""
