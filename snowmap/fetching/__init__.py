"""Downloads: what a region needs, what it has, and the sources of the rest."""
