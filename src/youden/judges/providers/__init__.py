"""The providers' SDKs, each behind one small interface."""
