"""Results for people: text, plots and pages."""
