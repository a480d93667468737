"""Seeds for the walker: automatic ones, and what a user paints."""
