"""Who takes the orders: a simulated subject, a live model or a user's own agent."""
