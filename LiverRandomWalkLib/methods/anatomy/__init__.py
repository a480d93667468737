"""The method of Moghbel et al. 2016."""
