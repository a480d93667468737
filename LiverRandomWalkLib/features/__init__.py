"""What the classifiers see of each voxel."""
