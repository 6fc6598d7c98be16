"""Tables of item parameters, ours and other programs', read and written."""
