"""The folder that --out names."""

from pathlib import Path

from abreast.model.report import Report
from abreast.pages.report import PAGE, PLAIN_PAGE, PLAIN_STYLE, report_files
from abreast.render.cells import report_csv
from abreast.render.junit import junit
from abreast.render.markdown import markdown
from abreast.system.outputs import clear_outputs, write_output
from abreast.system.secrets import masked_copy


def clear_out_folder(folder: Path) -> None:
    """An earlier run's report must not pass for this one's, whatever becomes of this one."""
    names = ("report.json", "report.md", "report.csv", "junit.xml", PAGE, PLAIN_PAGE, PLAIN_STYLE)
    clear_outputs(*(folder / name for name in names))
    if not (folder / "report.md").exists():
        write_output(folder / "report.md", "The comparison did not finish.\n")


def write_report(report: Report, folder: Path) -> None:
    report = masked_copy(report)
    files = {
        "junit.xml": junit(report),
        "report.json": f"{report.to_json()}\n",
        "report.md": markdown(report),
        "report.csv": report_csv(report),
    }
    for name, text in (files | report_files(report)).items():
        write_output(folder / name, text)
