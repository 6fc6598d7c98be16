"""Late marks, for the responses that were pending when their sitting was stored."""
