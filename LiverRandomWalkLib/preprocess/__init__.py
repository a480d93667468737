"""Resampling, intensity and shape operations that know nothing of livers."""
