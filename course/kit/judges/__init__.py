"""What the judges of neighbouring lessons share, one module for each family of programs."""
