"""Results out: explanations, the report and exports."""
