"""Examinees' sittings: checked, packed and stored."""
