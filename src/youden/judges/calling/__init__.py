"""Getting replies out of an endpoint: pacing, retries, and knowing when to stop."""
