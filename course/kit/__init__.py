"""What the lessons' checks share: judging a result, and how the card came by it."""

from course.kit.compare import expect_tiles, expect_value, whole_numbers
from course.kit.provenance import expect_clean, expect_own, expect_through

__all__ = [
    "expect_clean",
    "expect_own",
    "expect_through",
    "expect_tiles",
    "expect_value",
    "whole_numbers",
]
