"""The fifth stage: findings as text, a page, a workbook and JSON. Only this one makes sentences."""
