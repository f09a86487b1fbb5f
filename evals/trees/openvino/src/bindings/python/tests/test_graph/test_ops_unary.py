def test_erf():
    assert ops.erf(ops.parameter([2])).get_type_name() == "Erf"
