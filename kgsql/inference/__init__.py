"""The trained model at work: completion, answers, evidence and the audit."""
