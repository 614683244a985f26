"""Workbooks for tests, with what only a spreadsheet program would put in them."""

import zipfile

import openpyxl


def write_workbook(path, *rows, **sheets):
    """Of `rows`, or with a list of rows for each sheet."""
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, content in (sheets or {"Data": rows}).items():
        sheet = book.create_sheet(title)
        for row in content:
            sheet.append(row)
    book.save(path)
    return path


def edit_sheet(path, replacements):
    """Changes the XML of the first sheet."""
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    for old, new in replacements.items():
        assert old.encode() in parts["xl/worksheets/sheet1.xml"]
        sheet = parts["xl/worksheets/sheet1.xml"]
        parts["xl/worksheets/sheet1.xml"] = sheet.replace(old.encode(), new.encode())
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content)


def sheet_values(path):
    return [list(row) for row in openpyxl.load_workbook(path).active.values]
