"""Find the faulty line in a learner's own network.

locate    the call that users make; start reading here
network   which arrays are parameters, and which gradient is claimed for each
verdicts  which of those gradients are wrong
backward  which values on the way to them are still right
suspects  the lines where one edit makes every gradient right
report    the result, and its words

The rest serve those: `state` puts everything back, `probes` measures slopes, `names` reads names,
`tracing` and `source` watch and edit the running code, and `edits`, `slips` and `trees` make edits.
"""
