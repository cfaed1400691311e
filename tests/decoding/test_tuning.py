from lexadapt.decoding.tuning import tune_weights_jointly
from lexadapt.search.decoding_graph import DecodingWeights


def test_joint_tuning_shares_optimum_between_systems():
    start, optimum = DecodingWeights(1, 0), DecodingWeights(1, 3)
    tables = [{start: 9, DecodingWeights(1, 1.5): midpoint_errors, optimum: 5} for midpoint_errors in (10, 7)]
    counters = [lambda weights, table=table: table.get(weights, 99) for table in tables]
    assert tune_weights_jointly(counters, start, (True, True)) == [optimum, optimum]
