"""The known facts in memory: their vocabulary, adjacency, directions, walks and regularities."""
