"""What is known about a candidate triple, as named columns. Each file holds one block."""
