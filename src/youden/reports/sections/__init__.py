"""The sections of a report, as blocks that Markdown and HTML both show."""
