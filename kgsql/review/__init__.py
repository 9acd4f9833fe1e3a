"""Results out: explanations, the report and exports."""

REASONS_SHOWN = 3
FACTS_IN_REPORT = 2000
