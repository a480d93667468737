"""Running a U-Net and boosted trees in numpy."""
