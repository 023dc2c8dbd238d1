"""The text of PDF, DOCX and HTML files, with a blank line after each paragraph. Errors hold the cause alone."""

import logging
import re
import unicodedata
import warnings
import zipfile
from collections.abc import Callable, Iterator
from typing import IO, Any

from trainables.errors import InputError

MAX_BYTES = 200_000_000  # of a file, and of a DOCX file's unpacked parts
_BROKEN_WORD = re.compile(r"(?<=[a-z])-\n(?=[a-z])")
_UNSEEN = ("head", "script", "style", "template", "noscript", "svg")
_BLOCKS = "address article aside blockquote caption dd div dt figcaption footer h1 h2 h3 h4 h5 h6 header hr li main nav"
_BLOCKS += " option p pre section summary td th"
_BREAK = "\0"  # no text of an HTML page has it


def pdf_paragraphs(file: IO[bytes]) -> Iterator[str]:
    """Ligatures are spelled out, and a word that was hyphenated at the end of a line is joined."""
    from pdfminer.high_level import extract_pages
    from pdfminer.layout import LTTextContainer

    logging.getLogger("pdfminer").setLevel(logging.CRITICAL)  # it remarks on every odd font and colour
    found = False
    for page in extract_pages(file):  # type: ignore[arg-type]
        for text in (box.get_text() for box in page if isinstance(box, LTTextContainer)):
            found = found or bool(text.strip())
            yield _BROKEN_WORD.sub("", unicodedata.normalize("NFKC", text))
    if not found:
        raise InputError("it has no text, so it may be a scan; run OCR on it first")


def docx_paragraphs(file: IO[bytes]) -> Iterator[str]:
    """Those of its body, with its tables but not its text boxes. Tracked changes count as accepted."""
    import docx

    with zipfile.ZipFile(file) as archive:
        if sum(part.file_size for part in archive.infolist()) > MAX_BYTES:
            raise InputError(f"it unpacks to more than the limit of {MAX_BYTES // 10**6} MB")
    for paragraph in docx.Document(file).element.body.xpath(".//w:p[not(ancestor::w:p)]"):
        runs = paragraph.xpath(".//w:r[not(ancestor::w:del or ancestor::w:moveFrom or ancestor::w:txbxContent)]")
        yield "".join(run.text for run in runs)


def html_paragraphs(file: IO[bytes]) -> Iterator[str]:
    """What a browser would show."""
    from bs4 import BeautifulSoup

    with warnings.catch_warnings(action="ignore"):  # about XHTML, and text that looks like an address
        page: Any = BeautifulSoup(file, "lxml")
    for element in page.find_all(_UNSEEN):
        element.extract()
    for element in page.find_all("br"):
        element.replace_with(" ")
    for element in page.find_all(_BLOCKS.split()):
        element.insert(0, _BREAK)
        element.append(_BREAK)
    return iter(page.get_text().split(_BREAK))


CONVERTERS: dict[str, Callable[[IO[bytes]], Iterator[str]]] = {
    ".pdf": pdf_paragraphs,
    ".docx": docx_paragraphs,
    ".html": html_paragraphs,
    ".htm": html_paragraphs,
    ".xhtml": html_paragraphs,
}
