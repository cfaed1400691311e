"""Input that exceeds a limit is rejected before it can exhaust memory."""

import gzip
import json
import struct
import subprocess
import sys

import numpy as np
import pytest

import lexadapt
from lexadapt.text.tokenizer import TranscriptTokenizer
from tests.support.dialects import apply_dialect_rules, make_dialect_pair

LIMITED_SCRIPT = """
import json, resource, sys
import lexadapt
from lexadapt.corpus.audio import read_audio_blocks
from lexadapt.corpus.records import Audio
from lexadapt.graph.symbols import read_symbols

lexadapt.align, lexadapt.count, lexadapt.expand
size = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (size + 700_000_000,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (300, 300))
for call in sys.argv[1:]:
    try:
        print(json.dumps(eval(call), default=repr))
    except lexadapt.LexadaptError as error:
        print(error)
"""
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's RLIMIT_AS")


def evaluate_with_memory_limit(directory, *calls):
    process = subprocess.run(
        [sys.executable, "-c", LIMITED_SCRIPT, *calls], cwd=directory, capture_output=True, text=True
    )
    assert process.returncode == 0, process.stderr
    return process.stdout.splitlines()


def test_exceeded_limit_is_reported_within_memory_limit(write, tmp_path):
    write("line.gz", gzip.compress(b"a " * 1_000_000) * 1000)
    write("entry", "a p\n" + "b" * 100_000 + " p\n")
    write("variants", "".join(f"a p{number} q\n" for number in range(1001)))
    write("long", "a " + "p " * 1000)
    write("outcomes.rules", "p -> " + " | ".join(f"q{number}" for number in range(50)))
    pattern = "'(?:a b|c d|e f|g h|i j|k l|m n|o p|q r|s t)'"
    rule = f"{{segment: {pattern}, replacement: x, preceding_context: {pattern}, following_context: {pattern}}}"
    write("cases.yaml", f"rules: &all [&one {rule}{', *one' * 10_000}]\n")
    write("slow.yaml", f"rules: [{{segment: {'.*' * 60}x, replacement: x, preceding_context: , following_context: }}]")
    write("ids", "<eps> 0\na 99999999\n")
    size = 11 * 3600 * 8000
    header = struct.pack("<4sI8sIHHIIHH4sI", b"RIFF", 36 + size, b"WAVEfmt ", 16, 1, 1, 8000, 8000, 1, 8, b"data", size)
    for name, start, length in (("long.wav", header, 44 + size), ("binary", b"", 4_000_000_000)):
        with write(name, start).open("ab") as file:
            file.truncate(length)
    expected = {
        "lexadapt.read_lexicon('binary')": "binary:1: control character",
        "lexadapt.read_lexicon('line.gz')": "line.gz:1: the line has over 4,000,000 characters",
        "lexadapt.count('line.gz')": "line.gz:1: the line has over 4,000,000 characters",
        "lexadapt.read_lexicon('entry')": "entry:2: the line has 100,002 characters; the limit is 100,000",
        "lexadapt.read_lexicon('variants')": "variants:1001: 'a' has 1,001 variants; the limit is 1,000",
        "lexadapt.expand('long', rules='outcomes.rules', max_variants=1000)": "Lower `max_variants`",
        "lexadapt.read_rules('cases.yaml')": "over 20,000 cases",
        "lexadapt.read_rules('slow.yaml', ['abcdefghi'])": "over 10 groups and quantifiers",
        "read_symbols('ids')": "over 1,000,000 IDs unused",
        "next(read_audio_blocks(Audio('long.wav'), 16000))": "long.wav: the recording is over 10 hours long",
    }
    for line, message in zip(evaluate_with_memory_limit(tmp_path, *expected), expected.values(), strict=True):
        assert message in line


def test_one_hour_recording_aligns_within_memory_limit(write, tmp_path):
    rng = np.random.default_rng(0)
    forms = np.array([rng.permutation(20)[:5] + 1 for _ in range(300)])
    word_ids = rng.integers(len(forms), size=2500)
    token_ids = np.zeros((len(word_ids), 36), int)
    token_ids[:, 3:33:6] = forms[word_ids]
    np.save(tmp_path / "u.npy", np.where(np.eye(21, dtype=bool)[token_ids.ravel()], 0, -9).astype(np.float32))
    write("tokens", "<blk> 0\n" + "".join(f"p{number} {number}\n" for number in range(1, 21)))
    write("lexicon", "".join(f"w{word} p{' p'.join(map(str, form))}\n" for word, form in enumerate(forms)))
    write("data/text", "u " + " ".join(f"w{word}" for word in word_ids))
    expression = "lexadapt.align('data', 'lexicon', 'u.npy', tokens='tokens', frame_shift=0.04)"
    (starts,) = evaluate_with_memory_limit(tmp_path, f"[word.span.start for word in {expression}.timelines['u'].words]")
    assert json.loads(starts) == pytest.approx(0.04 * (36 * np.arange(len(word_ids)) + 3), abs=0.001)


def test_learn_reports_progress_on_large_lexicon():
    (source, target), steps = make_dialect_pair(20_100, 20_000), []
    model = lexadapt.learn(source, target, method="tbl", progress=lambda *step: steps.append(step)).converter
    hypotheses = lexadapt.expand(source.select_words(list(source)[20_000:]), model=model).lexicon
    assert all(variants[0].phones == apply_dialect_rules(word) for word, variants in hypotheses.items())
    assert len({stage for stage, _, _ in steps}) > 1
    assert any(done for _, done, _ in steps)


def test_long_elision_chain_tokenizes_as_one_oov_word():
    assert len(TranscriptTokenizer({"l'", "eau"}).tokenize("l'" * 3000 + "eau")) == 1
