"""The page on which a registrar decides the codes that were not accepted automatically."""

from skpath._review.page import write_review_page

__all__ = ["write_review_page"]
