"""Findings as a page that a reader with no statistics can follow."""

from covey.report.page import render_html as render_html
