"""What a guard would have done in logged conversations."""
