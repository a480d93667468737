"""Body, lungs, dome and rib cage, after Moghbel et al. 2016. All take upright volumes."""
