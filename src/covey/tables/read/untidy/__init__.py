"""What is particular to sheets that people have laid out by hand."""
