"""Small Kaldi dict directories."""

LEXICON = """\
!SIL 1 SIL
<unk> 1 SPN
a 1 AH
a 0.25 EY
route 1 R UW T
route 0.5 R AW T
sea 1.0 S IY
see\t0.4\tS IY
seat 1 S IY T
"""


def write_dict_dir(directory, **files):
    """Write a dict directory. A file whose content is None is omitted."""
    defaults = {
        "silence_phones": "SIL\nSPN\n",
        "nonsilence_phones": "AH\nAW\nEY\nIY\nR\nS\nT\nUW\nZ\n",
        "optional_silence": "SIL\n",
        "lexiconp": LEXICON,
    }
    directory.mkdir(parents=True)
    for name, text in (defaults | files).items():
        if text is not None:
            (directory / f"{name}.txt").write_bytes(text if isinstance(text, bytes) else text.encode())
    return directory


def read_tree(directory):
    """Map the relative path of each non-hidden file to its bytes."""
    files = (path for path in sorted(directory.rglob("*")) if path.is_file() and not path.name.startswith("."))
    return {path.relative_to(directory).as_posix(): path.read_bytes() for path in files}
