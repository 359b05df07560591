"""Finds struck-out words in a PDF, whose text keeps them as if they still held."""

from collections.abc import Iterator

import pypdfium2 as pdfium
from pypdfium2 import raw

_THICKEST = 3.0  # Points, with the stroke's own width.
_SHORTEST = 4.0
_THROUGH = (0.33, 0.7)  # Of a line's height. An underline or a table's border lies outside this.
_MOST_OBJECTS = 5000  # More than that is a drawing.


def struck_out(page: pdfium.PdfPage, words: pdfium.PdfTextPage) -> Iterator[str]:
    for left, right, height in _lines(page):
        for x in (left + (right - left) * share for share in (0.5, 0.25)):
            if (index := words.get_index(x, height, 2, 2)) is not None:
                _, bottom, _, top = words.get_charbox(index, loose=True)
                if _THROUGH[0] * (top - bottom) < height - bottom < _THROUGH[1] * (top - bottom):
                    yield words.get_text_bounded(left + 1, height - 3, right - 1, height + 1)
                    break


def _lines(page: pdfium.PdfPage) -> Iterator[tuple[float, float, float]]:
    """Level lines, as a word processor draws them and as a reviewer's marks lie."""
    for index in range(min(raw.FPDFPage_CountObjects(page), _MOST_OBJECTS)):
        item = raw.FPDFPage_GetObject(page, index)
        if raw.FPDFPageObj_GetType(item) == raw.FPDF_PAGEOBJ_PATH:
            left, bottom, right, top = pdfium.PdfObject(item, page=page).get_bounds()
            if top - bottom <= _THICKEST and right - left >= _SHORTEST:
                yield left, right, (top + bottom) / 2
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        annotation, corners = raw.FPDFPage_GetAnnot(page, index), raw.FS_QUADPOINTSF()
        if raw.FPDFAnnot_GetSubtype(annotation) == raw.FPDF_ANNOT_STRIKEOUT:
            for number in range(raw.FPDFAnnot_CountAttachmentPoints(annotation)):
                raw.FPDFAnnot_GetAttachmentPoints(annotation, number, corners)
                yield corners.x1, corners.x2, (corners.y1 + corners.y3) / 2
        raw.FPDFPage_CloseAnnot(annotation)
