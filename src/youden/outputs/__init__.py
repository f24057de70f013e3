"""Reading, generating and sampling the systems' outputs."""
