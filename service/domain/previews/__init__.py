"""Seeing whose scores a change would touch, and then making that change and no other."""
