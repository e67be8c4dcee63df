"""One-call checks of PyTorch and JAX functions. Neither library is imported until it is used.

`torch_function` and `jax_function` present f as a `Function` of NumPy arrays. `checks` then
takes each derivative that was asked for to finite differences, by way of `precision`.
"""
