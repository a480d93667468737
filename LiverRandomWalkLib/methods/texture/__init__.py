"""The method of Zheng et al. 2016."""
