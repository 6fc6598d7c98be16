"""The evidence on one administration of an exam, as an accreditor asks for it."""
