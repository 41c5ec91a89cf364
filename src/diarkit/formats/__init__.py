"""Files of turns: NIST's label files, and our other formats as people's editors save them."""
