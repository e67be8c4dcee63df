"""Every number that the checker's decisions rest on, each with its reason."""

# Weighing the outputs (weighted.py)
UPSTREAM_SIZE = 2.5  # keeps every weight away from 1, where ignoring upstream would be right
SCALE_DIRECTIONS = 2  # along only one, some outputs would stand still by chance
SCALE_BUDGET = 24  # evaluations; with fewer allowed, none are spent on the outputs' scales
SAME_SCALE = 8  # outputs within this factor of the largest need no help to be seen
CLEAR_MARGIN = 10  # one size is clearly above another at this ratio
USUAL_STEP = 0.3  # times the cube root of epsilon, where rounding and truncation balance
