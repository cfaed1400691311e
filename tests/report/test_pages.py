from lexadapt.alignment.diagnostics import AlignmentDiagnostics, DiagnosticsRanking, ScoredSpan
from lexadapt.corpus.alignment import Span
from lexadapt.report.pages import render_review_report


def make_ranking(scores, label="word"):
    excerpts = ((ScoredSpan(Span(0.0, 1.0, label), 0.1),),)
    ranking = DiagnosticsRanking()
    ranking.add(AlignmentDiagnostics(name, score, 1, 1, 0.0, 0.0, excerpts) for name, score in scores.items())
    return ranking


def test_review_report_escapes_user_text():
    markup = '"><script>alert(1)</script>'
    page = render_review_report(markup, make_ranking({markup: 1.0}, markup), {markup: markup}, {markup: 2})
    assert "<script>" not in page
    assert "&lt;script&gt;" in page


def test_review_report_lists_highest_review_score_first():
    page = render_review_report("corpus", make_ranking({"u-low": 0.5, "u-high": 9.0, "u-middle": 2.0}), {}, {})
    assert page.index("u-high") < page.index("u-middle") < page.index("u-low")


def test_review_report_separates_oov_words_with_commas():
    page = render_review_report("corpus", make_ranking({"u": 1.0}), {}, {"first": 1200, "second": 1})
    assert "(1,200)</span>, <bdi>second</bdi>" in page
    assert "(1)</span></p>" in page
