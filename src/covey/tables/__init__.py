"""From a file to its report, as a client of the engine. docs/architecture.md follows one table."""
