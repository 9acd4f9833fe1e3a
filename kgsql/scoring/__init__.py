"""From features to probabilities: candidates, reranker, calibration and the joint step."""
