"""The order of each job's stages, written once for the command line and for Prefect."""
