from covpool.core.errors import suggest


def test_the_nearest_name_is_found_in_any_case():
    assert suggest("APPL", ["AAPL", "MSFT"]) == "Did you mean 'AAPL'?"
    assert suggest("WINDOW", ["seed", "window"]) == "Did you mean 'window'?"


def test_a_whole_index_is_not_listed():
    assert suggest("?", (f"S{number}" for number in range(500))).endswith("and 470 more.")
