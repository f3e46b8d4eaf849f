"""Element types, shapes and segments, and reading the arrays of other libraries. It knows no broker."""
