"""Every number that the checker's decisions rest on, each with its reason.

A step is relative to the size of x. A rounding is one epsilon of the float type in use.
"""

# Used throughout
FLOAT64_EPSILON = 2.0**-52
CLEAR_MARGIN = 10  # at this ratio one size is above another beyond doubt
MANY_ROUNDINGS = 100  # what a long computation may lose without any bug
PRECISE = 1e-3  # an error bar of this share of its slope leaves no doubt about the leading digits
HALF_THE_DIGITS = 0.5  # rounding is not expected to cause an error above epsilon to this power

# Calling f (objective.py, compare.py, numerical.py)
LEAST_WEIGHT = 0.5  # of the largest random weight, so that none is small enough to hide an error
FLOAT32_BITS = 24  # a float64 with no more bits than this was probably a float32
ROUND_NUMBER_BITS = 18  # with no more than this, it may just be a round number
RANDOM_SCATTER = 1e-6  # of f's terms; less, as from a parallel sum, is noise like any other
REPEATS_BEFORE_FAILING = 16  # so many calls of a random f do not all agree by luck
REPEATS_FOR_SCATTER = 3  # enough to put a random f's scatter in an error bar
FULL_PRECISION = 1e-9  # of the slope; with a bar this small, numerical_gradient stays near x

# Steps (line.py, slope.py)
SHORTEST_STEP = 4  # roundings of x; a shorter step hardly moves it
USUAL_STEP = 0.3  # times the cube root of epsilon, where rounding and truncation balance
NEAR_STEP = 1e-2  # within 1% of x, a solver that converges at x nearly always converges too
NEAR_DISTANCE = 1e-6  # is near however tiny x is, and crosses the stairs of 1 + x in float32
FAST_GROWTH = 19**0.5  # from step to step; irrational, so that no period of f fits every step
SLOW_GROWTH = 3.7**0.5  # likewise, where f may begin to bend
STRAIGHT_BELOW = 1e-3  # of the longest step; below it f is surely straight, so steps grow fast
ROUNDED_AWAY = 2e-3  # a shorter step may leave f flat only because f rounded it away

# Measuring a slope (slope.py)
SAMPLES_PER_SLOPE = 3  # two for Richardson's estimate, and one to test it
SAFETY = 4  # an error bar is this many times the worst roughness, which is only a sample
TINY_JUMP = 1e-2  # a jump this small, or this share of f, may be rounding: think of bfloat16
FADED = 1e3  # roughness that falls by this much as steps grow is cancellation, and not luck
NEGLIGIBLE_JUMP = 1e-4  # of the miss that a jump is meant to explain
MOST_HALVINGS = 40  # of an interval, after which its ends are all but neighbouring floats
JUMP_HALVINGS = 16  # no continuous change keeps half its height through so many
OBSTACLE_REACH = 1000  # times the best step; what lies further off did not limit that step
JUMP_SHARE = 1e-4  # of f; at the shortest step, float64 noise stays far below this
JUMP_ROUNDINGS = 1e3  # the same for coarser types
LEVEL_BARS = 4  # error bars within this factor have stopped shrinking
KINK_SPAN = 50  # a bar that stays level while the step grows this much marks a kink
EDGE_SHORTFALL = 5  # more than one FAST_GROWTH; steps that end so far short met an edge

# Tolerances (tolerances.py, which explains slack, goal and limit)
LARGE = 500  # elements in one array; past this, there is no time to measure each alone
FLOAT32_NOISE = (1e-9, 1e-5)  # relative noise between these is that of float32
CLAIM_ROUNDING = 1e-6  # of the element; allows a claim that was typed or passed through float32
TERM_ROUNDING = 1e-13  # of f's terms, which leave some hundred roundings where they cancel
CLAIM_ROUNDINGS = 16  # of the largest term of a claim, which takes a few operations
GOAL = 1e-5  # of the element; float64 reaches it in one try for most f
LARGE_GOAL = 1e-4  # of the element; many elements moving together measure each less well
FLOAT32_GOAL = 3e-4  # of the largest element; about the best that float32 gives
ROUNDING_GOAL = 1e-11  # of f's terms, for a claim near zero; about the best that float64 gives
SMALL_ELEMENT_GOAL = 1e-6  # of the largest element, so that a large f does not loosen that goal
ZERO_GOAL = 1e-11  # where the whole claim is zero, so that a faint slope is still looked for
LIMIT = 4e-4  # of the element; under half of 0.1%, so an error of that size cannot pass
SMALL_ELEMENT = 1e-3  # of the largest; such an element may be what is left of larger terms
SMALL_ELEMENT_LIMIT = 1e-4  # of the largest, for such an element
HIDDEN_FLOAT32_LIMIT = 8e-4  # of the largest; float32 inside f allows no better
COARSE_LIMIT = 1e-2  # of the largest, in float32 and large arrays; most real bugs are far larger
VANISHED_LEAF = 1e-5  # of the largest; a whole array below this may be zero but for rounding
STATIONARY_SCALE = 1e-2  # stands in for the size of a gradient that is zero
WELL_MEASURED = 1e4  # error bars; a gradient of this size is not zero, however small
CLEAR_BEND = 1000  # times the noise; a kink or a jump bends f only as much as it roughens it
BEND_REACH = 100  # times the step at which a bend was measured, which is as far as it is trusted
NEAR_OPTIMUM = 1e-2  # of x; an optimiser this close to its goal has left little gradient

# One element (element.py)
DECISIVE = 100  # error bars between claim and slope, which longer steps would not close
WRONG = 2  # error bars; several small kinks can cancel within one
ABOVE_NOISE = 3  # error bars; a smaller slope or gap may be noise
WRONG_IN_NOISE = 20  # error bars, where f hardly rises and even large kinks can cancel
WRONG_AT_KINK = 1000  # error bars; where kinks coincide, a right claim can lie outside both slopes
FINITE_SLOPE = 1e-2  # a bar of this share of its slope rules out an infinite one
WIDEST_ROUNDING_STAIR = 1e-5  # float32 makes none wider, so wider stairs may be meant
WIDE_STAIR = 2e-2  # of x; even bfloat16 makes none so wide, so such a stair is surely meant
X_ROUNDINGS = 8  # by which x may miss an exact fit
ROUNDING_REACH = 1000  # steps; elements larger than that round on another scale
ZERO_HIDES = 1e-13  # the slope that a constant 0 may hide, as the difference of terms near 1
FLOAT32_HIDES = 1e-7  # of f; the slope that a constant float32 may hide
TIE_CHANGE = 20  # parting a tie reveals a kink if the slope moves by one part in this many
TIE_ROUNDINGS = 1e3  # the least distance at which tied elements are surely apart

# The search (search.py, jacobian.py)
ENOUGH_MISMATCHES = 20  # to show what is wrong; we stop there in a large array
FEW_MISMATCHES = 2  # the fewest that can show a pattern
GOAL_BUDGET = 200  # evaluations, after which a large array is held to its limit and not its goal
LEAST_BUDGET = 2000  # evaluations for a large array: enough to find 20 wrong elements
WORK_BUDGET = 5e7  # evaluations times elements: about a second of a cheap f
ENOUGH_DOUBTS = 3  # undecided elements, which show that float32 will not give a pass
GROSS_ERROR = 0.2  # of the largest element; float32 still shows this when it shows little else
GROUP_DECADES = 3  # one step suits elements whose sizes lie within so many powers of ten
CANCELLED = 0.25  # of the usual slope along a random line; with less, a wrong factor could hide
CLOSE_ROUNDINGS = 300  # of f; a step that shows a gap this large shows it to better than a tenth
BETWEEN_KINKS = 1e-3  # of the usual step; short enough to miss most kinks of a large array
PAST_THE_BEST = 3  # a bar this many times the best so far will not shrink again
FEW_ROWS = 16  # of a Jacobian; so few are cheap to check one by one

# Lost digits (lost_digits.py)
FAR_FIRST_STEP = 0.01  # where the steps near x end
FAR_GROWTH = 1.5  # short enough not to step over the steep part of a sigmoid
FAR_STEP_COUNT = 26  # reaches 250 times x, which undoes any saturation short of underflow
EXPLODING = 1.25  # a slope that grows more than this from step to step will not level off
NOISE_REACH = 0.05  # of x; a claim with one or two digits left makes a jump within this distance
NOISE_POINTS = 16  # half fix a smooth curve, and the other half show how far the claim is from it

# Weighing the outputs (weighted.py, backward.py)
UPSTREAM_SIZE = 2.5  # keeps plain weights away from 1, where ignoring upstream would be right
SCALE_DIRECTIONS = 2  # along only one, some outputs would stand still by chance
SCALE_BUDGET = 24  # evaluations; with fewer allowed, none are spent on the outputs' scales
SAME_SCALE = 8  # outputs within this factor of the largest need no help to be seen
WEIGHT_RANGE = 0.8  # the share of its type's exponents that a weight may use, short of overflow

# Naming a pattern (patterns.py, report.py)
SAME_NUMBER = 1e-5  # relative; ten times the rounding that a claim is allowed
ROUND_FACTORS = (1.5, 1000)  # whole factors between these come from a forgotten 2 or batch size
APPROXIMATE = 1e-2  # relative; errors that are all smaller may be meant, so rtol is suggested

# PyTorch and JAX (frameworks/)
SETUP_CALLS = 8  # of f, before finite differences begin; twice as many if a wider copy is tried
MODEL_FAILURE_BUDGET = 250  # evaluations; one bug spoils most of a model, so a few elements will do
LARGEST_STORAGE_COPIED = 2**20  # elements; past this, a view keeps only the stretch that it covers
NEAR_ROUNDINGS = 4  # of an array's largest element: what a few narrow operations may lose
NEAR_SHARE = 3e-5  # the least such allowance, since long float32 sums lose far more
FAR_ROUNDINGS = 12  # a difference of more is a bug; between the two, nothing is known
WIDEST_SHARE = 3e-3  # in float32, a larger difference never passes, and may be called wrong
DRIFT_SAMPLES = 3  # other roundings of the inputs, to learn how much rounding matters
DRIFT_MARGIN = 4  # f rounds at every step, and the samples only at the first
ZERO_ROUNDINGS = 1e3  # a result within so many roundings of zero may be what cancelling left
