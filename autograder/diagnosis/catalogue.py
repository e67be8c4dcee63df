"""Every mistake that we can name."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Mistake:
    id: str
    title: str
    hint: str


_ALL = [
    Mistake(
        "grad-overwrite",
        "A gradient is overwritten instead of accumulated",
        "When a value feeds two places, what should the second contribution do to the first?",
    ),
    Mistake(
        "upstream-dropped",
        "The upstream gradient is left out",
        "That is the local slope alone. How does the chain rule bring in the rest of the graph?",
    ),
    Mistake(
        "upstream-added",
        "The upstream gradient is added to the local slope",
        "Suppose the gradient that arrives is 0. What should you pass back, and what do you pass?",
    ),
    Mistake(
        "no-topological-order",
        "A node passes its gradient back more than once",
        "A shared node gets its gradient in parts. When is it ready to pass the total on?",
    ),
    Mistake(
        "visited-too-early",
        "A node passes its gradient back before it is complete",
        "Follow your order on this graph. Have all of a node's users had their turn before it has its own?",
    ),
    Mistake(
        "backward-on-wrong-node",
        "The backward step is attached to the input, not the result",
        "The input had a backward step of its own. What became of it?",
    ),
    Mistake(
        "seed-missing",
        "The backward pass never sets the output's own gradient",
        "Every gradient is a multiple of the first one. What is the slope of the output with respect to itself?",
    ),
    Mistake(
        "reflected-operand-order",
        "The operands are swapped when the plain number comes first",
        "In `2 - x`, Python calls a method of x. On which side of the sign is self?",
    ),
    Mistake(
        "operator-self-recursion",
        "An operator is defined in terms of itself",
        "Write down the method that each operator in that line calls. Where does the chain end?",
    ),
    Mistake(
        "constant-not-wrapped",
        "A plain number is treated as if it were a node",
        "What has a node got that the number 2 has not?",
    ),
    Mistake(
        "sub-sign",
        "The subtracted operand's gradient has the wrong sign",
        "If y grows a little, does x - y go up or down?",
    ),
    Mistake(
        "mul-own-value",
        "Each factor is given its own value as its slope",
        "In 3 * y, how much does the result move when y moves by 1?",
    ),
    Mistake(
        "pow-exponent-log",
        "The power takes the logarithm of its base",
        "Which gradient needs that logarithm, and does a constant exponent need one at all?",
    ),
    Mistake(
        "stale-gradients",
        "Gradients from earlier steps leak into later ones",
        "Your first step is right. What is left over from it when the second begins?",
    ),
    Mistake(
        "broadcast-not-reduced",
        "The gradient of a broadcast input is not summed back to its shape",
        "Each entry of this input was used in several places. How do their gradients combine?",
    ),
    Mistake(
        "result-not-returned",
        "The function computes a result but does not return it",
        "What does the caller get when your function reaches its last line?",
    ),
    Mistake(
        "bias-summed-to-scalar",
        "The bias gradient is summed down to one number",
        "Each unit has a bias of its own. Which axis should the sum leave alone?",
    ),
    Mistake(
        "bias-mean-weight-sum",
        "The bias gradient is averaged over the batch, but the others are summed",
        "Every sample uses the same bias and the same weights. Why would their gradients combine differently?",
    ),
    Mistake(
        "bias-missing-forward",
        "The forward pass leaves out the bias",
        "Which of your arguments has no effect on the output?",
    ),
    Mistake(
        "transpose-missing",
        "A matrix is the wrong way round in the backward pass",
        "Label every axis with its size. Which axis must the product sum over, and which must be left?",
    ),
    Mistake(
        "flat-vector-broadcast",
        "A flat vector and a column are broadcast into a matrix",
        "Print the shapes on that line. What does NumPy make of (n,) with (n, 1)?",
    ),
    Mistake(
        "matmul-for-elementwise",
        "A matrix product stands where an entry-by-entry one belongs",
        "How many of the outputs does one input of this layer affect?",
    ),
    Mistake(
        "derivative-of-output",
        "The slope is taken at the activation's output instead of its input",
        "Which did you save, the input or the output? Which does your formula for the slope expect?",
    ),
    Mistake(
        "activation-derivative-missing",
        "The backward pass skips the activation's slope",
        "Go through your forward pass line by line. Where is each line undone on the way back?",
    ),
    Mistake(
        "output-activation-extra",
        "The backward pass applies an activation that the forward pass does not",
        "What is the very last thing that your forward pass does, and the very first that your backward pass does?",
    ),
    Mistake(
        "leaky-constant",
        "The negative side returns its slope without the upstream gradient",
        "On the positive side you use the gradient that arrives. What happens to it on the other side?",
    ),
    Mistake(
        "value-for-derivative",
        "The activation's value is used as its slope",
        "Sketch the function for positive inputs. Does it get steeper as the input grows?",
    ),
    Mistake(
        "mask-from-upstream",
        "The gate is opened by the sign of the upstream gradient",
        "In the forward pass, the sign of what decided which entries got through?",
    ),
    Mistake(
        "activation-formula",
        "The activation's formula is wrong",
        "Work out your expression by hand at 0 and at 1. Are the signs and brackets where you meant them?",
    ),
    Mistake(
        "chain-wrong-gradient",
        "A layer's parameters get the gradient from the wrong side of the layer",
        "One gradient arrives at a layer and another leaves it. Which of them tells how its parameters affect the loss?",
    ),
    Mistake(
        "chain-loop-bounds",
        "The backward loop misses a layer",
        "List the indices that your loop visits for two layers. Is every layer among them?",
    ),
    Mistake(
        "softmax-diagonal",
        "Softmax is differentiated as if each output had one input",
        "The outputs always add up to 1. If one of them rises, what must the others do?",
    ),
    Mistake(
        "softmax-wrong-axis",
        "Softmax is normalised along the wrong axis",
        "Add up the probabilities of one sample. What should you get?",
    ),
    Mistake(
        "exp-overflow",
        "An exponential overflows on large inputs",
        "Is there an equal expression in which exp never sees a large positive number?",
    ),
    Mistake(
        "true-class-twice",
        "The true class is corrected twice",
        "Add up one sample's gradient over the classes. What should the total be, and where does the rest come from?",
    ),
    Mistake(
        "hinge-counts-true-class",
        "The true class is counted among its own rivals",
        "What margin does the true class have against itself, and should that count?",
    ),
    Mistake(
        "batch-mean-missing",
        "The gradient is summed over the batch where it should be averaged",
        "If every sample appeared twice, the mean loss would stay the same. Would your result?",
    ),
    Mistake(
        "batch-mean-twice",
        "The gradient is divided by the batch size once too often",
        "Follow the 1/N from the loss to this gradient. How many times is it applied?",
    ),
    Mistake(
        "loss-half-mismatch",
        "The loss and its gradient disagree by a factor of 2",
        "Differentiate the very line that computes your loss. What becomes of the exponent?",
    ),
    Mistake(
        "l2-factor",
        "The penalty and its gradient use different constants",
        "With the penalty off you are right. What is the derivative of the penalty as you wrote it?",
    ),
    Mistake(
        "pool-overwrite",
        "Overlapping windows overwrite each other's gradients",
        "When two windows cover the same entry, what should the second do to the gradient from the first?",
    ),
    Mistake(
        "pool-axes-swapped",
        "Height and width are mixed up",
        "Square shapes work. Which index runs down the image, and which size limits it?",
    ),
    Mistake(
        "hidden-global",
        "The function uses a variable from elsewhere in the notebook",
        "Would this function work in an empty notebook? Where could it get that value from instead?",
    ),
    Mistake(
        "mutates-argument",
        "The function changes an array that belongs to its caller",
        "Which of your lines writes into an array, and who else is holding that array?",
    ),
    Mistake(
        "update-sign",
        "The update goes uphill",
        "The gradient points to where the loss grows fastest. Which way do you want to go?",
    ),
    Mistake(
        "update-before-backward",
        "Weights are updated before the backward pass has finished with them",
        "The gradient that you pass back depends on the weights. Should those be the old ones or the new?",
    ),
    Mistake(
        "update-repeated",
        "The update is applied once for each sample of the batch",
        "Which loop is your update inside, and how often does it run for one batch?",
    ),
    Mistake(
        "decay-sign",
        "Weight decay makes the weights grow",
        "If the data's gradient were 0, which way should the penalty move a positive weight?",
    ),
    Mistake(
        "velocity-lost",
        "The optimiser forgets its state between steps",
        "Your first step is right. How does the second one find out what the first one did?",
    ),
    Mistake(
        "schedule-compounded",
        "The rate is decayed from its latest value instead of its first",
        "Write down your rate for three epochs. Which rate does the schedule's formula start from?",
    ),
    Mistake(
        "short-batch-divisor",
        "A short last batch is divided by the full batch size",
        "How many samples are in the last batch of an epoch?",
    ),
    Mistake(
        "unfinished-stub",
        "This part is not written yet",
        "Start with the smallest case that you can do by hand. What should come out?",
    ),
]

MISTAKES = {mistake.id: mistake for mistake in _ALL}
