"""Finding signs of copying and of leaked items."""
