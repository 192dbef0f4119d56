"""From a network's maps to answers: the mask, expected quality, EICA, measurements."""
