"""ICD-O-3 codes: their spellings, names and hierarchies."""

from skpath.icdo._book import CodeBook
from skpath.icdo._codes import MORPHOLOGY_PATTERN as MORPHOLOGY_PATTERN
from skpath.icdo._codes import TOPOGRAPHY_CODES as TOPOGRAPHY_CODES
from skpath.icdo._codes import TOPOGRAPHY_PATTERN as TOPOGRAPHY_PATTERN
from skpath.icdo._codes import Code as Code
from skpath.icdo._codes import infer_task_kind as infer_task_kind
from skpath.icdo._codes import normalize_codes
from skpath.icdo._codes import parse_code as parse_code
from skpath.icdo._codes import remove_number_format as remove_number_format
from skpath.icdo._codes import spell_like as spell_like
from skpath.icdo._hierarchy import Hierarchy as Hierarchy
from skpath.icdo._hierarchy import build_hierarchy as build_hierarchy
from skpath.icdo._items import ITEM_CODE_NAMES as ITEM_CODE_NAMES
from skpath.icdo._items import ITEM_CODES_BY_WORD as ITEM_CODES_BY_WORD
from skpath.icdo._items import infer_item as infer_item
from skpath.icdo._items import standardize_label as standardize_label
from skpath.icdo._load import fetch_code_book, load_code_book

__all__ = ["CodeBook", "fetch_code_book", "load_code_book", "normalize_codes"]
