"""What the lessons' checks share: judging a result, and how the card came by it."""

from course.kit.means import expect_clean, expect_through
from course.kit.results import expect_tiles, expect_value, whole_numbers

__all__ = ["expect_clean", "expect_through", "expect_tiles", "expect_value", "whole_numbers"]
