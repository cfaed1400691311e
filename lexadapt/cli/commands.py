"""The command table. A command's options, defaults and help text come from the public function of the same name."""

from typing import NamedTuple

_PARTIAL_RESULT_COMMANDS = "count learn-prons train adapt-model align import-ctm decode compare regions".split()


class Command(NamedTuple):
    """`summary` is for `lexadapt --help`, which must not import the functions. `example` has sample arguments."""

    name: str
    summary: str
    example: str

    @property
    def function_name(self) -> str:
        return self.name.replace("-", "_")

    @property
    def has_partial_results(self) -> bool:
        """Whether the exit status is 3 if the result lists failures."""
        return self.name in _PARTIAL_RESULT_COMMANDS

    @property
    def has_kaldi_syntax(self) -> bool:
        """Whether boolean options take `true` or `false`, and `--config` has Kaldi's syntax."""
        return self.name == "prepare-lang"


COMMAND_GROUPS = {
    "Adapt a lexicon": [
        Command(
            "adapt", "Convert a lexicon to another variety, for Kaldi and k2.", "american.dict british.csv exp/british"
        ),
        Command("learn", "Train a converter on two lexicons, or on counts.", "american.dict british.csv exp/model"),
        Command("learn-g2p", "Train a grapheme-to-phoneme model.", "american.dict exp/g2p"),
        Command("g2p", "Predict pronunciations from spellings.", "exp/g2p words.txt predicted.tsv"),
        Command(
            "evaluate",
            "Cross-validate the conversion methods.",
            "american.dict british.csv --method tbl --method tree --folds 3",
        ),
        Command("suspects", "List the entries most likely to be errors.", "american.dict --top 20"),
        Command("suggest", "List the most informative words to transcribe.", "american.dict british.csv --top 200"),
    ],
    "Generate and weight variants": [
        Command(
            "expand", "Generate weighted variants of each word.", "american.dict casual.tsv --rules casual-american"
        ),
        Command(
            "explain",
            "Show the derivation of each variant of a word.",
            'water "want to" --lexicon american.dict --rules casual-american',
        ),
        Command(
            "convert-rules",
            "Translate rules to or from MFA's rule YAML.",
            "casual-american casual.yaml --lexicon american.dict",
        ),
        Command(
            "count",
            "Count observed pronunciations by region and speaker.",
            "heard.tsv exp/first all.counts --lexicon american.dict",
        ),
        Command("prune", "Remove rare or confusable variants.", "american.dict pruned.tsv --counts exp/first"),
        Command(
            "learn-prons",
            "Learn variants and their probabilities from audio.",
            "corpus american.dict exp/am exp/learned",
        ),
    ],
    "Align and recognize speech": [
        Command("train", "Train an acoustic model.", "corpus american.dict exp/new-am"),
        Command(
            "adapt-model",
            "Adapt an acoustic model to a region or a speaker.",
            "corpus american.dict exp/am exp/am-york --region york",
        ),
        Command("align", "Force-align words and phones to audio.", "corpus american.dict exp/am exp/aligned"),
        Command(
            "import-ctm",
            "Convert word and phone CTMs to TextGrids and counts.",
            "corpus words.ctm phones.ctm exp/imported",
        ),
        Command("learn-lm", "Estimate an n-gram language model.", "corpus exp/new.arpa --lexicon american.dict"),
        Command(
            "decode", "Recognize speech, with a lexicon per region.", "corpus american.dict lm.arpa exp/am exp/decoded"
        ),
        Command(
            "compare",
            "Compare lexicons by word error rate.",
            "corpus lm.arpa exp/am american.dict variants.dict exp/compared",
        ),
        Command("score", "Compute word or phone error rates.", "reference.txt exp/first --phones --mode present"),
    ],
    "Measure dialect distance": [
        Command("distance", "Compute distances between dialect transcriptions.", "atlas.tsv exp/distance"),
        Command(
            "regions",
            "Measure recognition errors on held-out regions.",
            "survey american.dict exp/held-out --epochs 1 --hold-out york --no-adaptation",
        ),
    ],
    "Inspect and convert lexicons": [
        Command("convert", "Change a lexicon's format or phones.", "american.dict american.tsv --to-phones ipa"),
        Command("check", "Validate a lexicon, dict directory or lang directory.", "american.dict"),
        Command("diff", "Measure the agreement between two lexicons.", "american.dict british.csv"),
    ],
    "Compile lang directories": [
        Command(
            "prepare-lang",
            "Replace Kaldi's utils/prepare_lang.sh.",
            '--sil-prob 0.3 data/local/dict "<unk>" data/local/lang data/lang',
        ),
        Command("prepare-k2", "Write a weighted icefall lang directory.", "american.dict data/lang_phone"),
        Command("update-lang", "Add words and variants to a lang directory.", "data/lang new-words.txt data/lang_new"),
        Command(
            "prepare-regions",
            "Write a lang directory per region, with shared IDs.",
            "american.dict exp/regions --rules non-rhotic-english",
        ),
    ],
}
COMMANDS = {command.name: command for group in COMMAND_GROUPS.values() for command in group}
