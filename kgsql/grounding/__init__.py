"""Rule-guided iterative grounding (RGIG)."""
