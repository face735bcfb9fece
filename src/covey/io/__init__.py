"""Tables: from bytes to typed columns, and back."""
