import pytest

from lexadapt import LexadaptError, check, parse_rules, prepare_lang, prepare_regions
from tests.support.dialects import parse_lexicon, to_prob_table
from tests.support.dicts import read_tree, write_dict_dir
from tests.support.graphs import enumerate_named_paths

BASE = parse_lexicon("sea S IY; seat S IY T; tea T IY; eat IY T")
RULES = parse_rules("region north:\nT -> ∅ 40% / _ #\nregion south:\nS -> Z\n")


@pytest.mark.parametrize("trained", [False, True])
def test_regions_have_different_l_and_identical_tables(tmp_path, trained):
    like = (
        prepare_lang(write_dict_dir(tmp_path / "dict"), "<unk>", None, tmp_path / "lang").directory if trained else None
    )
    result = prepare_regions(
        BASE, tmp_path / "out", rules=RULES, regions={"west": parse_lexicon("TEA T EY; aye EY")}, like=like
    )
    assert to_prob_table(result.lexicons["north"])["seat"] == {"S IY T": 0.6, "S IY": 0.4}
    assert to_prob_table(result.lexicons["west"])["tea"] == {"T EY": 1}
    files = [read_tree(tmp_path / "out" / name) for name in ("north", "south", "west")]
    for name in ("lang/phones.txt", "lang/words.txt", "lang/topo", "lang_k2/tokens.txt", "lang_k2/words.txt"):
        assert files[0][name] == files[1][name] == files[2][name]
    south = enumerate_named_paths(tmp_path / "out/south/lang", "L.fst", 1)
    assert ("Z_B IY_E", "sea") in south
    assert ("EY_S", "aye") in south
    assert all(check(lang_dir).problems == [] for lang_dir in (tmp_path / "out").glob("*/lang*"))


def test_region_name_with_path_separator_is_rejected(tmp_path):
    with pytest.raises(LexadaptError, match="cannot name a directory"):
        prepare_regions(BASE, tmp_path / "out", regions={"../x": BASE})
    assert not list(tmp_path.iterdir())
