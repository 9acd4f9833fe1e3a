"""From embeddings and rules to ranks and probabilities."""
