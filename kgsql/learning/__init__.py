"""Embeddings and rule weights, learned together. Tensors only."""
