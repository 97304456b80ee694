"""The names of a summary's formats. The command line reads them before it imports pandas."""

FORMAT_OF_EXTENSION = {
    ".txt": "text",
    ".html": "html",
    ".htm": "html",
    ".tex": "latex",
    ".md": "markdown",
    ".csv": "csv",
    ".json": "json",
    ".xlsx": "excel",
    ".docx": "word",
}
FORMATS = tuple(dict.fromkeys(FORMAT_OF_EXTENSION.values()))
BINARY_FORMATS = ("excel", "word")
