"""Exam forms: which items a sitting has, and which of them count."""
