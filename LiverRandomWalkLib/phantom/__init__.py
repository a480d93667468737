"""A made-up abdomen, for the demo, the self-test and pictures. Its figures say nothing of accuracy."""
