"""Body, right lung, dome and rib cage, after Moghbel et al. 2016."""
