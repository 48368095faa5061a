# SPDX-License-Identifier: MIT
"""A cold array that comes first, and a hot one that is read at random: arrays.py ROUNDS"""

import sys

import numpy

cold = numpy.ones(6 << 20)
hot = numpy.ones(2 << 20)
cleared = numpy.zeros(1 << 18)
places = numpy.random.default_rng(1).integers(hot.size, size=50000)
total = 0.0
for _ in range(int(sys.argv[1])):
    total += hot[places].sum()
    places = (places * 5 + 1) % hot.size
print(total + cold[0] + cleared[0])
