import pytest

from distrolearn.features.transformer.pieces import windows


@pytest.mark.parametrize("longest", [1, 3, 8, 13])
@pytest.mark.parametrize("size", [0, 1, 7, 8, 9, 14, 50])
def test_windows_keep_each_piece_once_and_with_context(size, longest):
    start, stop = 5, 5 + size
    kept_pieces = []
    for read, kept in windows(start, stop, longest):
        assert read.stop - read.start == min(size, longest)
        assert start <= read.start <= max(kept.start - longest // 4, start)
        assert min(kept.stop + longest // 4, stop) <= read.stop <= stop
        kept_pieces += range(kept.start, kept.stop)
    assert kept_pieces == list(range(start, stop))
