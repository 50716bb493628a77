"""A report as terminal text, Markdown, HTML, JUnit, CSV and mail."""
