"""From a user's strokes to a new prediction."""
