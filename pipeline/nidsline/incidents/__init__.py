"""From flows to a short, ranked list of what hosts have been doing."""
