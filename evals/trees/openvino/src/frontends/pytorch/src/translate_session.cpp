// Only exact names are looked up here: there is no normalize_op_type.
