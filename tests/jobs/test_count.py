import pytest

import lexadapt
from lexadapt import LexadaptError

LEXICON = "that DH AE1 T\ntime T AY1 M\nthe DH AH0\nthe DH IY0\nbutton B AH1 T AH0 N\n"


def get_unigram_counts(counts):
    return {
        (*counts.speakers[speaker_id], *counts.variants[variant_id]): tuple(values)
        for (speaker_id, variant_id), values in zip(counts.unigrams, counts.unigram_counts, strict=True)
    }


def get_variant_counts(result):
    return {
        word: {" ".join(phones): count for phones, count in variants.items()}
        for word, variants in result.counts.group_by_word().items()
    }


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("Speaker\tWord\tPhones\ns\tnull\tn ʌ l\ns\tnull\tn l\n\n", {}),
        ('\ufeffphones;note;word;speaker\r\n"n ʌ l";"a;b";null;s\r\n;;;\r\nn l;;null;s\r\n', {}),
        ("s,1,null,n ʌ l\ns,2,null,n l\n", {"columns": "speaker,-,word,phones"}),
        (
            '<doc>\n<u who="s">\nnʌl\tnull\n#\t#\nnl\tnull\n</u>\n</doc>\n',
            {"columns": "phones,word", "letters": True, "pause": ["#"]},
        ),
    ],
)
def test_word_level_tables_are_counted(write, content, options):
    result = lexadapt.count(write("in", content), regions=write("regions", "s north\n"), **options)
    assert get_variant_counts(result) == {"null": {"n ʌ l": 1, "n l": 1}}
    assert result.counts.speakers == [("north", "s")]
    assert get_unigram_counts(result.counts)["north", "s", "null", ("n", "l")][1] == ("pause" in options)


def test_unsegmented_phones_are_split_into_words_and_stressed(write, tmp_path):
    lexicon, transcription = write("lexicon.txt", LEXICON), "sil dh ae t ay m ah sp z ao v dh ih b ah n"
    write("data/text", "u That time, Zorv, the button.\n")
    table_result = lexadapt.count(
        write("in.tsv", f"text\tphones\nThat time, Zorv, the button.\t{transcription}\n"), lexicon=lexicon
    )
    corpus_result = lexadapt.count(
        write("phones", f"u {transcription}\nv b\n"), lexicon=lexicon, corpus=tmp_path / "data"
    )
    expected = {"that": "DH AE1", "time": "T AY1 M AH0", "button": "B AH1 N"}
    for result in (table_result, corpus_result):
        actual = {word: next(iter(variants)) for word, variants in get_variant_counts(result).items()}
        assert {word: actual[word] for word in expected} == expected
    assert list(corpus_result.failures) == ["v"]
    assert get_unigram_counts(table_result.counts)["", "", "time", ("T", "AY1", "M", "AH0")] == (1, 0, 1)
    with pytest.raises(LexadaptError, match="`lexicon`"):
        lexadapt.count(tmp_path / "in.tsv")


def test_timit_labels_are_folded_to_lexicon_phones(write, tmp_path):
    labels = ["h#", "dh", "ae", "tcl", "t", "ay", "m", "pau", "bcl", "b", "ah", "q", "en", "h#"]
    write("timit/s/a.phn", "".join(f"{1000 * k} {1000 * k + 1000} {label}\n" for k, label in enumerate(labels)))
    write("timit/s/a.wrd", "1000 5000 that\n3000 7000 time\n8000 13000 button\n")
    write("timit/s/b.phn", "0 1 h#\n")
    result = lexadapt.count(tmp_path / "timit", lexicon=write("lexicon.txt", LEXICON))
    assert get_variant_counts(result) == {"button": {"B AH1 AH0 N": 1}, "that": {"DH AE1": 1}, "time": {"T AY1 M": 1}}
    assert get_unigram_counts(result.counts)["", "s", "time", ("T", "AY1", "M")] == (1, 0, 1)
    assert list(result.failures) == ["s/b"]
    assert get_variant_counts(lexadapt.count(tmp_path / "timit"))["button"] == {"b ah q en": 1}


def test_textgrids_ctms_and_phone_strings_match_soft_counts(toy):
    alignment_directory, options = toy / "exp/first", {"lexicon": toy / "american.dict", "corpus": toy / "corpus"}
    soft_counts = get_variant_counts(lexadapt.count(alignment_directory))
    for inputs in (
        [alignment_directory / "ann", alignment_directory / "bob"],
        alignment_directory / "words.ctm",
        alignment_directory / "phones.txt",
    ):
        actual = get_variant_counts(lexadapt.count(inputs, **options))
        assert actual.keys() == soft_counts.keys()
        assert actual["lead"] == pytest.approx(soft_counts["lead"], abs=0.5)
    assert lexadapt.count(alignment_directory / "words.ctm", **options).counts.regions == ["leeds", "york"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("water\tW AO T\n", "`columns`"),
        ("word\tphones\nwater\twɔtɚ\nbutter\tbʌtɚ\nlater\tleɪ tɚ\n", "`letters`"),
        ("word,phones\nwell, yes,W EH L\n", "in:2: the row has 3 columns"),
        ("lexadapt counts 2\n", "version 2"),
        ("lexadapt counts 1\nword\t1\t0\t0\t\t\ta\tp\n", "truncated"),
        ("lexadapt counts 1\nword\tnan\t0\t0\t\t\ta\tp\nend\n", "in:2: a count"),
        ("\n", "empty"),
    ],
)
def test_invalid_input_raises(write, content, message):
    with pytest.raises(LexadaptError, match=message):
        lexadapt.count(write("in", content))


def test_delimiters_punctuation_and_count_column_are_parsed(write):
    rows = "Time,\t/T AY1 M/\t99\t\ntime.\t[t ay]\t1\t\nthe time\tDH AH0 | T AY1 M\t2\t\n"
    rows += "that\tNA\t1\t\nthe zorv blarg\tDH AH0 Z B\t1\n"
    result = lexadapt.count(write("in", f"word\tphones\tcount\tmood\n{rows}"), lexicon=write("lexicon.txt", LEXICON))
    assert get_variant_counts(result)["the"] == {"DH AH0": 3}
    assert (get_variant_counts(result).keys(), get_variant_counts(result)["time"]["T AY1 M"]) == ({"the", "time"}, 101)
    assert "columns mood" in result.notes[0]
    assert "3 tokens" in result.notes[1]
    assert get_variant_counts(lexadapt.count(write("ipa", "word,phones\ncat,ˈkʰæːt\n"), letters=True)) == {
        "cat": {"kʰ ˈæː t": 1}
    }


def test_stress_is_restored_per_input_and_speakers_come_from_corpus(write, tmp_path):
    for name, content in {"text": "u time\n", "utt2spk": "u s\n", "spk2region": "s north\n"}.items():
        write(f"data/{name}", content)
    inputs = [
        write(name, f"utterance\tword\tphones\nu\ttime\t{phones}\n")
        for name, phones in (("a", "T AY M"), ("b", "T AY1 M"))
    ]
    result = lexadapt.count(inputs, lexicon=write("lexicon.txt", LEXICON), corpus=tmp_path / "data")
    assert (get_variant_counts(result), result.counts.speakers) == ({"time": {"T AY1 M": 2}}, [("north", "s")])


def test_ctm_import_separates_channels_and_validates_transcripts(write, tmp_path):
    files = {"text": "a yes\nb no\n", "wav.scp": "a x.wav\nb x.wav\n", "reco2file_and_channel": "a x A\nb x B\n"}
    for name, content in files.items():
        write(f"data/{name}", content)
    words, phones = write("w", "x A 0 1 yes\ny A 0 1 no\n"), write("p", "x A 0 1 Y_S\n")
    result = lexadapt.import_ctm(tmp_path / "data", words, phones)
    assert (list(result.timelines), list(result.failures)) == (["a"], ["b"])
    assert "not in the corpus: y" in result.notes[0]
    with pytest.raises(LexadaptError, match="not the transcripts'"):
        lexadapt.import_ctm(tmp_path / "data", phones, words)


def test_omitted_output_argument_does_not_overwrite_input(write):
    first, second = (write(name, "word\tphones\na\tp\n") for name in "ab")
    with pytest.raises(LexadaptError, match="Name the output last"):
        lexadapt.count(first, second)
    jobs = [lexadapt.count([first] * copies, first.with_name(f"job{copies}")).counts.path for copies in (1, 2)]
    lexadapt.count(*jobs)
    assert lexadapt.read_counts(f"{jobs[1]}.kept").token_count == 2


def test_single_pause_label_is_not_split_into_characters(write):
    table = write("table.tsv", "speaker\tword\tphones\nann\tup\tu p gap\n")
    assert lexadapt.count(table, pause="gap").counts.group_by_word() == {"up": {("u", "p"): 1}}
