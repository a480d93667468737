"""The segmentation methods. In each package, `recipe.predict` reads as the method's steps."""
