import numpy as np

from snowmap.calibration.measures import Confusion


def test_the_worked_example_of_accuracy():
    assert Confusion(*np.array([6, 3, 2, 5])).accuracy == 0.6875
