"""Models over a Google Analytics 4 export."""
