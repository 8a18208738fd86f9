"""Writes a C file that holds the page's files, as the arrays page_html, page_css and page_js.

usage: embed.py OUT FILE...

Files of one kind are joined in the order given. The scripts are modules, but the page can load none, so their imports
and exports are taken out and they share one scope.
"""

import re
import sys
from pathlib import Path

# Lines that the browser has no use for, and the indentation of the others.
SPARE = re.compile(r"(?m)^ *(?:import [^;]*;\n|//.*\n|/\*(?s:.*?)\*/\n|\n|export | )")


def array(suffix: str, files: list[Path]) -> str:
    text = SPARE.sub("", "".join(path.read_text("utf-8") for path in files if path.suffix == f".{suffix}"))
    numbers = "".join(f"{byte}," + "\n" * (byte == ord("\n")) for byte in text.encode())
    return f"const unsigned char page_{suffix}[] = {{\n{numbers}0}};\n"


if __name__ == "__main__":
    out, *files = map(Path, sys.argv[1:])
    out.write_text('#include "report/html/html.h"\n' + "".join(array(kind, files) for kind in ("html", "css", "js")))
