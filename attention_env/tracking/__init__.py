"""The belief: tracks, the filters that estimate them, association, and the starting and ending of tracks."""
