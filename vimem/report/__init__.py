"""Tables to HTML pages and plots."""
