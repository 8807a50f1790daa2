"""Helpers that write a table and read it back."""

import openpyxl

from skpath import read_reports


def get_cells(frame):
    return frame.astype(object).where(frame.notna(), None).to_dict("list")


def read_content(directory, content, name="reports.csv", **options):
    (directory / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_reports(directory / name, **options)


def read_workbook(directory, *sheets, edit=None, **options):
    workbook = openpyxl.Workbook()
    for rows in sheets:
        sheet = workbook.create_sheet()
        for row in rows:
            sheet.append(row)
    if edit:
        edit(sheet)
    workbook.save(directory / "reports.xlsx")
    return read_reports(directory / "reports.xlsx", **options)
