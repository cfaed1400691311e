from lexadapt.base.errors import StrPath
from lexadapt.base.options import InputOptions, flatten_options
lazy from lexadapt.base.output import replace_file
lazy from lexadapt.lexicon.inputs import LexiconInput, collect_input_paths, resolve_lexicon
lazy from lexadapt.rules.mfa.exporter import export_mfa
lazy from lexadapt.rules.parse import is_yaml, read_rules


@flatten_options(exclude={"from_format"})
def convert_rules(
    rules: StrPath, out: StrPath, *, lexicon: LexiconInput | None = None, input_options: InputOptions = InputOptions()
) -> list[str]:
    """Convert rules between the rule language and MFA's YAML.

    Args:
        rules: A rule file, MFA's rule YAML, or the name of a bundled rule set.
        out: The file to write: MFA's YAML if the suffix is .yaml or .yml, and otherwise the rule language.
        lexicon: A lexicon that supplies the phones that classes and wildcards match.

    Returns:
        Notes on what the output cannot represent.

    Raises:
        LexadaptError: The rules are invalid, or need a phone inventory and `lexicon` is not given.
    """
    inventory = None if lexicon is None else resolve_lexicon(lexicon, None, input_options.encoding).list_phones()
    rule_set = read_rules(rules, inventory, input_options.encoding)
    text, notes = export_mfa(rule_set, inventory) if is_yaml(out) else (rule_set.text.rstrip("\n"), [])
    replace_file(out, [text], collect_input_paths(rule_set, lexicon))
    return [*rule_set.notes, *notes]
