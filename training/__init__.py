"""The scripts that make the shipped models. Run each as `python -m training.NAME`."""
