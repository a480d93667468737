"""The Slicer side of LiverRandomWalk: scene nodes, the logic and the panel. It holds no algorithm."""
