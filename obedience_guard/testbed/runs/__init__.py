"""Many trials: planning and running them, storing them, and scoring policies on them."""
