"""Findings as a page that a reader with no statistics can follow, and as a workbook."""

from covey.tables.render.report.page import render_html as render_html
from covey.tables.render.report.workbook import write_workbook as write_workbook
