"""What a hold does, in no framework: judging a batch of calls, approval, release, outcome and audit."""
