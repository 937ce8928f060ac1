"""Where a table of pixels comes from: a file that lists them, or an area detector's geometry."""
