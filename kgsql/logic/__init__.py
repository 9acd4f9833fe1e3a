"""Rules as data and as text: the tree, its parser and printer, and other tools' dialects."""
