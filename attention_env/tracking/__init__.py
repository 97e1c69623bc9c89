"""The Kalman filter, association, track life and confidence."""
