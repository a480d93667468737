"""The sections of the panel. Each reads controls, calls the logic and shows what it says."""
