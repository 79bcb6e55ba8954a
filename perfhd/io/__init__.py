"""Users' files in, rankings out."""
