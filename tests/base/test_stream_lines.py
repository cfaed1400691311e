import gzip

from hypothesis import given
from hypothesis import strategies as st

from lexadapt.base import text


@given(st.text("ab\r\né", max_size=30), st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]), st.integers(31, 40))
def test_stream_lines_matches_splitlines_across_blocks(tmp_path_factory, monkeypatch, content, encoding, block_size):
    monkeypatch.setattr(text, "_BLOCK_SIZE", block_size)
    path, content = tmp_path_factory.mktemp("lines") / "a.gz", f"{content}\n" * 3 + content
    path.write_bytes(gzip.compress(content.encode(encoding)))
    assert list(text.stream_lines(path)) == content.splitlines()
