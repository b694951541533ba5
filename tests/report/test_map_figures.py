from datetime import date

import numpy as np

from snowmap.common.years import SnowYear, days_from, extents_of
from snowmap.rasters.grid import tile_grid
from snowmap.report import curve_figures, map_figures
from snowmap.report.pictures import Basemap
from snowmap.report.winters import Winters
from snowmap.steps.snow_area import AreaDay

SOUTH = SnowYear(3, 1)


def test_winters_share_a_colour_scale_and_no_panel_is_blank():
    first, second = extents_of(days_from(date(2021, 3, 1), date(2022, 8, 1)), SOUTH)
    early, late, none = np.array([[[50, 100]], [[100, 150]], [[-1, -1]]])
    years = {
        first: {"snow_on": early, "snow_off": late, "snow_days": early},
        second: {"snow_on": late, "snow_off": none, "snow_days": early},
    }
    figure = map_figures.seasons(years, Basemap("", tile_grid(12, 12), 2, bytes(2)), SOUTH)
    panels = {axes.get_title(): axes.images[0].get_array() for axes in figure.axes if axes.images}
    assert len(panels) == 5 and "Snow-off, 2022 (part)" not in panels
    one, other = panels["Snow-on, 2021"], panels["Snow-on, 2022 (part)"]
    assert np.array_equal(one[0, 1], other[0, 0]) and not np.array_equal(one[0, 0], other[0, 0])


def test_this_winter_stands_against_the_range_of_the_others_in_each_zone():
    dates = days_from(date(2019, 3, 1), date(2022, 4, 1))
    days = [AreaDay(day, *[None] * 5) for day in dates]
    whole = [{2019: 0.2, 2020: 0.6, 2021: 0.3, 2022: 0.9}[SOUTH.of(day)] for day in dates]
    curves = {"all": whole, "high": [1.0] * len(days), "never seen": [None] * len(days)}
    panels = curve_figures.winters(Winters.of(days, curves, SOUTH, filled=True)).axes
    assert [axes.get_title() for axes in panels] == ["Whole region", "high"]
    band, newest = panels[0].collections[0].get_paths()[0].vertices, panels[0].lines[-1]
    assert set(band[:, 1]) == {0.2, 0.6} and newest.get_label() == "2022"
    assert (
        newest.get_ydata()[:32].tolist() == [0.9] * 32 and np.isnan(newest.get_ydata()[32:]).all()
    )
    assert Winters.of(days[:99], {"all": whole[:99]}, SOUTH, filled=True) is None
