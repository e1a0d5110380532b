from extender.tables import table

ROWS = [("name", "gpus"), ("a-long-name", "8")]


def test_columns_are_as_wide_as_their_widest_cell():
    assert list(table(ROWS)) == ["name          gpus", "a-long-name   8"]


def test_figures_are_aligned_right_of_their_names():
    assert list(table(ROWS, gap=2, figures=True)) == ["name         gpus", "a-long-name     8"]


def test_paint_takes_no_width():
    assert next(table(ROWS, paint="<{}>".format)) == "<name>          <gpus>"


def test_markup_stays_text_and_control_characters_are_spelt_out():
    rows = [("[red]a", "1"), ("\x1b[2J\n", "2")]
    assert list(table(rows)) == ["[red]a      1", r"\x1b[2J\n   2"]


def test_no_rows_give_no_lines():
    assert list(table([])) == []
