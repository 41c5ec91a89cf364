"""For the stand-alone scripts in local/ and utils/."""

import argparse


def script_parser(help_text: str | None) -> argparse.ArgumentParser:
    return argparse.ArgumentParser(description=help_text, formatter_class=argparse.RawDescriptionHelpFormatter)
