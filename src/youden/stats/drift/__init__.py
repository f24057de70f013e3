"""Whether the judge, its errors or the inputs have changed."""
