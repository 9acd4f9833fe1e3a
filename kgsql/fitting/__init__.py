"""From the store to a trained model: snapshot, hold-out, schedule and checkpoint."""
