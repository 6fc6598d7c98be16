"""What every route needs: the caller, the body, paging and error replies."""
