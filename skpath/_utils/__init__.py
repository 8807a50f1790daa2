"""Parameter checks, ragged arrays, strings, and low-level file access."""

from skpath._utils.atomic_write import write_atomically
from skpath._utils.contrasts import compute_class_contrasts
from skpath._utils.download import fetch_files
from skpath._utils.encoding import (
    UNDECODABLE_MESSAGE,
    check_encoding,
    decode_text,
    detect_encoding,
    open_text,
)
from skpath._utils.jit import compile_kernel
from skpath._utils.param_validation import check_choice, check_count, check_number
from skpath._utils.ragged import (
    compute_offsets,
    compute_segment_ids,
    select_segments,
    split_by_size,
)
from skpath._utils.strings import (
    MISSING_PATTERN,
    format_value,
    is_missing_word,
    normalize_column_name,
)
from skpath._utils.subsampling import subsample_by_class
from skpath._utils.tables import (
    DELIMITERS,
    MAX_EXACT_NUMBER,
    WORKBOOK_SUFFIXES,
    Dialect,
    build_quote_error,
    check_column_count,
    has_one_row_per_line,
    iter_delimited_rows,
    prefix_error,
    read_sheets,
    require_excel,
    split_first_row,
)

__all__ = [
    "DELIMITERS",
    "MAX_EXACT_NUMBER",
    "MISSING_PATTERN",
    "UNDECODABLE_MESSAGE",
    "WORKBOOK_SUFFIXES",
    "Dialect",
    "build_quote_error",
    "check_choice",
    "check_column_count",
    "check_count",
    "check_encoding",
    "check_number",
    "compile_kernel",
    "compute_class_contrasts",
    "compute_offsets",
    "compute_segment_ids",
    "decode_text",
    "detect_encoding",
    "fetch_files",
    "format_value",
    "has_one_row_per_line",
    "is_missing_word",
    "iter_delimited_rows",
    "normalize_column_name",
    "open_text",
    "prefix_error",
    "read_sheets",
    "require_excel",
    "select_segments",
    "split_by_size",
    "split_first_row",
    "subsample_by_class",
    "write_atomically",
]
