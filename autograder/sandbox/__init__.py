"""The processes that run students' code. It knows lessons and checks, and no course folder."""
