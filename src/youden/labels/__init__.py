"""The experts' labels: drawing, collecting, storing and resolving them."""
