from collections import Counter

import pytest


@pytest.fixture(autouse=True)
def data_folder(tmp_path_factory, monkeypatch):
    """No test touches the user's own ratings or datasets."""
    folder = tmp_path_factory.mktemp("data")
    monkeypatch.setenv("PEAKTOWER_DATA", str(folder))
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path_factory.mktemp("minari")))
    return folder


@pytest.fixture(scope="session")
def plain_rating():
    """Poker hands ranked from the rules alone: five card numbers to (category, tie-breaking ranks)."""
    joker_suits = {52: (0, 1, 2, 3), 53: (1, 2), 54: (0, 3)}
    by_counts = {(1, 1, 1, 1, 1): 0, (2, 1, 1, 1): 1, (2, 2, 1): 2, (3, 1, 1): 3, (3, 2): 6, (4, 1): 7, (5,): 9}

    def rating(cards):
        *others, last = sorted(cards)
        if last in joker_suits:
            return max(rating([*others, 13 * suit + rank]) for suit in joker_suits[last] for rank in range(13))
        ranks = sorted((card % 13 for card in cards), reverse=True)
        if ranks == [12, 3, 2, 1, 0]:
            ranks = [3, 2, 1, 0, -1]
        counts, grouped = zip(*sorted(((n, rank) for rank, n in Counter(ranks).items()), reverse=True), strict=True)
        straight = len(counts) == 5 and ranks[0] - ranks[4] == 4
        readings = [(by_counts[counts], grouped)]
        if straight:
            readings.append((4, tuple(ranks)))
        if len({card // 13 for card in cards}) == 1:
            readings.append((8 if straight else 5, tuple(ranks)))
        return max(readings)

    return rating
