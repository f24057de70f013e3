"""The providers' batch APIs: half the price, within a day, and safe to interrupt."""
