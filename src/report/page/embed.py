"""Writes a C file that holds each given file as an array named after it, such as page_css.

usage: embed.py OUT FILE...
"""

import sys
from pathlib import Path


def array(path: Path) -> str:
    numbers = "".join(f"{byte}," + "\n" * (byte == ord("\n")) for byte in path.read_bytes())
    return f"const unsigned char {path.name.replace('.', '_')}[] = {{\n{numbers}0}};\n"


if __name__ == "__main__":
    out, *files = map(Path, sys.argv[1:])
    out.write_text('#include "report/page.h"\n' + "".join(map(array, files)))
