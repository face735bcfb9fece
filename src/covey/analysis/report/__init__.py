"""Findings as a page that a reader with no statistics can follow."""

from covey.analysis.report.page import render_html as render_html
