"""The geometry of the plots. Places are in percent of the width, so that a plot fits any screen."""
