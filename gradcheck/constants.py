"""Every number that the checker's decisions rest on, each with its reason."""

# PyTorch and JAX (frameworks/)
BACKWARD_PASSES = 8  # the most that check_vjp makes; each runs f, and counts towards the limit
LARGEST_STORAGE_COPIED = 2**20  # elements; past this, a view keeps only the stretch that it covers
NEAR_ROUNDINGS = 4  # of an array's largest element: what a few narrow operations may lose
NEAR_SHARE = 3e-5  # the least such allowance, since long float32 sums lose far more
FAR_ROUNDINGS = 12  # a difference of more is a bug; between the two, nothing is known
WIDEST_SHARE = 3e-3  # in float32, where both a pass and the benefit of the doubt end
DRIFT_SAMPLES = 3  # other roundings of the inputs, to learn how much rounding matters
DRIFT_MARGIN = 4  # f rounds at every step, and the samples only at the first
ZERO_ROUNDINGS = 1e3  # a result of the wide copy within so many roundings of zero is zero

# Weighing the outputs (weighted.py)
UPSTREAM_SIZE = 2.5  # keeps every weight away from 1, where ignoring upstream would be right
SCALE_DIRECTIONS = 2  # along only one, some outputs would stand still by chance
SCALE_BUDGET = 24  # evaluations; with fewer allowed, none are spent on the outputs' scales
SAME_SCALE = 8  # outputs within this factor of the largest need no help to be seen
CLEAR_MARGIN = 10  # one size is clearly above another at this ratio
USUAL_STEP = 0.3  # times the cube root of epsilon, where rounding and truncation balance
NEAR_STEP = 1e-2
NEAR_DISTANCE = 1e-6
SHARP = 1e-3
FADED = 1e3
FULL_PRECISION = 1e-9
SHORT_STRIDE = 3.7**0.5
DECISIVE = 100
ZERO_GOAL = 1e-11
CLEAR_BEND = 1000
BEND_REACH = 100
NEAR_OPTIMUM = 1e-2
COARSE_LIMIT = 1e-2
APPROXIMATE = 1e-2
CLAIM_ROUNDING = 1e-6
SUM_ROUNDINGS = 100
FEW_ROWS = 16
ENOUGH_MISMATCHES = 20
WEIGHT_RANGE = 0.8
