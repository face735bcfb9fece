"""Lloyd's iteration and its seeding."""
