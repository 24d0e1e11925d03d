"""Score predictions against labels, and collect runs into tables."""
