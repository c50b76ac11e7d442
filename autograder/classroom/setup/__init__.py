"""Making a course folder, and moving it to a newer course. It may import all of `classroom`."""
