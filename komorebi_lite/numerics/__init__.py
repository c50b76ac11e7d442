"""Number formats, tiles and the arithmetic of the units. Nothing here knows of cores or time."""
