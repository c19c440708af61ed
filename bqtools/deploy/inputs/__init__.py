"""Find what a transform reads and how far around a date, and write that into the options that it carries."""
