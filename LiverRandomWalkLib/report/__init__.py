"""Pictures and pages, drawn without a display."""
