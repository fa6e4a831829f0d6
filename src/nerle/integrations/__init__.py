"""nerle inside other libraries."""
