"""The REST service, its worker and its command line."""
